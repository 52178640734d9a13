//! The dotted suffixes of an opcode.

use crate::types::Type;

/// Decoding takes the modifiers it understands. One that is left over makes the instruction
/// unsupported, so none is ever silently ignored.
pub struct Modifiers<'a>(Vec<&'a str>);

impl<'a> Modifiers<'a> {
    /// Splits an opcode into its name and its modifiers.
    pub fn split(opcode: &'a str) -> (&'a str, Self) {
        let mut parts = opcode.split('.');
        (parts.next().unwrap_or(opcode), Self(parts.collect()))
    }

    /// Takes the first modifier that `parse` accepts.
    pub fn take_with<T>(&mut self, parse: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (index, value) = self
            .0
            .iter()
            .enumerate()
            .find_map(|(index, name)| Some((index, parse(name)?)))?;
        self.0.remove(index);
        Some(value)
    }

    /// Takes the first modifier that is among `names`, and gives its index there.
    #[inline(never)]
    pub fn take_index(&mut self, names: &[&str]) -> Option<usize> {
        self.take_with(|found| names.iter().position(|name| *name == found))
    }

    pub fn take_any(&mut self, names: &[&'static str]) -> Option<&'static str> {
        self.take_index(names).map(|index| names[index])
    }

    pub fn take(&mut self, name: &str) -> bool {
        self.take_index(&[name]).is_some()
    }

    pub fn take_type(&mut self) -> Option<Type> {
        self.take_with(Type::parse)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
