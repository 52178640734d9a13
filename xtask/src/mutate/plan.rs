//! `plan.txt`: which tests to try on which mutants.

use anyhow::{Result, bail};

/// A test target of `host-tests`, and a filter for its tests.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Test {
    pub target: &'static str,
    pub filter: &'static str,
}

/// Each entry holds for the mutants whose names start with its prefix.
#[derive(Default)]
pub struct Plan {
    tests: Vec<(&'static str, Test)>,
}

impl Plan {
    pub fn read() -> Result<Plan> {
        let mut plan = Plan::default();
        let lines = include_str!("plan.txt").lines();
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                [prefix, target, filters] => {
                    let tests = filters
                        .split(' ')
                        .map(|filter| (prefix, Test { target, filter }));
                    plan.tests.extend(tests);
                }
                _ => bail!("plan.txt: `{line}` has fewer than three words"),
            }
        }
        Ok(plan)
    }

    /// The most specific prefix's tests come first.
    pub fn tests(&self, mutant: &str) -> Vec<Test> {
        let mut entries: Vec<_> = (self.tests.iter())
            .filter(|(prefix, _)| mutant.starts_with(prefix))
            .collect();
        entries.sort_by_key(|(prefix, _)| std::cmp::Reverse(prefix.len()));
        let mut seen = std::collections::HashSet::new();
        entries
            .into_iter()
            .map(|&(_, test)| test)
            .filter(|&test| seen.insert(test))
            .collect()
    }
}
