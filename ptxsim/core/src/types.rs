//! PTX's scalar types and state spaces.

#[derive(Copy, Clone, PartialEq, Eq, Default, Debug)]
pub enum Class {
    Pred,
    #[default]
    Bits,
    Unsigned,
    Signed,
    Float,
    BFloat,
}

#[derive(Copy, Clone, PartialEq, Eq, Default, Debug)]
pub struct Type {
    pub class: Class,
    /// The width of one element.
    pub bits: u8,
    /// Two 16-bit elements in one register, as in `f16x2`.
    pub pair: bool,
}

impl Type {
    pub const PRED: Self = Self::new(Class::Pred, 1);
    pub const U32: Self = Self::new(Class::Unsigned, 32);
    pub const U64: Self = Self::new(Class::Unsigned, 64);
    pub const F32: Self = Self::new(Class::Float, 32);
    pub const F64: Self = Self::new(Class::Float, 64);

    pub const fn new(class: Class, bits: u8) -> Self {
        Self {
            class,
            bits,
            pair: false,
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        if name == "pred" {
            return Some(Self::PRED);
        }
        let (class, width) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
        let class = match (class, width) {
            ("b", "8" | "16" | "32" | "64" | "128") => Class::Bits,
            ("u", "8" | "16" | "32" | "64" | "16x2") => Class::Unsigned,
            ("s", "8" | "16" | "32" | "64" | "16x2") => Class::Signed,
            ("f", "16" | "32" | "64" | "16x2") => Class::Float,
            ("bf", "16" | "16x2") => Class::BFloat,
            _ => return None,
        };
        let pair = width == "16x2";
        Some(Self {
            class,
            bits: width.parse().unwrap_or(16),
            pair,
        })
    }

    pub fn bytes(self) -> u8 {
        self.bits.div_ceil(8) << u8::from(self.pair)
    }

    pub fn element(self) -> Self {
        Self {
            pair: false,
            ..self
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float | Class::BFloat)
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    /// The element's bits within a word.
    pub fn mask(self) -> u64 {
        low_bits(self.bits.into())
    }

    /// The integer that the low bits of `word` hold.
    pub fn value(self, word: u64) -> i128 {
        let unused = 64 - u32::from(self.bits.min(64));
        if self.is_signed() {
            (((word << unused) as i64) >> unused).into()
        } else {
            (word & self.mask()).into()
        }
    }

    /// The nearest integer of this type.
    pub fn saturate(self, value: i128) -> u64 {
        let max = i128::from(self.mask() >> u8::from(self.is_signed()));
        value.clamp(if self.is_signed() { -max - 1 } else { 0 }, max) as u64
    }
}

pub fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

#[derive(Copy, Clone, PartialEq, Eq, Debug)]
pub enum Space {
    Generic,
    Global,
    Const,
    Shared,
    Local,
    Param,
    Reg,
}

impl Space {
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "global" => Self::Global,
            "const" => Self::Const,
            // A cluster is always a single block here.
            "shared" | "shared::cta" | "shared::cluster" => Self::Shared,
            "local" => Self::Local,
            "param" | "param::entry" | "param::func" => Self::Param,
            "reg" => Self::Reg,
            _ => return None,
        })
    }
}
