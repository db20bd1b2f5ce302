use std::{cmp::Ordering, fmt, ops};

use num_bigint::{BigInt, BigUint, Sign};

/// An integer of a fixed width, without a sign. Arithmetic wraps, and both operands must be equally
/// wide. Up to 128 bits it allocates nothing.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ApInt {
    width: u32,
    repr: Repr,
}

/// The width alone decides the variant, so that derived equality is right.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Repr {
    Small([u64; 2]),
    Big(Box<BigUint>),
}

impl ApInt {
    /// The low `width` bits of `value`.
    #[inline(always)]
    pub fn new(width: u32, value: u128) -> Self {
        let low_bits = |count: u32| u64::MAX.unbounded_shr(64 - count);
        let words = match width {
            ..=64 => [value as u64 & low_bits(width), 0],
            65..=128 => [value as u64, (value >> 64) as u64 & low_bits(width - 64)],
            _ => return Self::widened(width, value),
        };
        Self { width, repr: Repr::Small(words) }
    }

    #[cold]
    fn widened(width: u32, value: u128) -> Self {
        Self { width, repr: Repr::Big(Box::new(value.into())) }
    }

    /// `value` in two's complement, sign-extended or truncated to `width`.
    #[inline]
    pub fn signed(width: u32, value: i128) -> Self {
        match width {
            ..=128 => Self::new(width, value as u128),
            _ => Self::new(128, value as u128).sext(width),
        }
    }

    /// The low `width` bits of `value`.
    #[cold]
    pub fn from_big(width: u32, value: BigUint) -> Self {
        if width <= 128 {
            return Self::from_words(width, value.iter_u64_digits());
        }
        let fits = value.bits() <= u64::from(width);
        let value = if fits { value } else { value & ((BigUint::from(1u8) << width) - 1u8) };
        Self { width, repr: Repr::Big(Box::new(value)) }
    }

    /// Builds an integer from 64-bit words, least significant first. Missing words are zero.
    #[inline]
    pub fn from_words(width: u32, words: impl IntoIterator<Item = u64>) -> Self {
        let mut words = words.into_iter();
        if width <= 128 {
            let mut next = || words.next().unwrap_or(0);
            return Self::new(width, joined([next(), next()]));
        }
        let digits = words.take(width.div_ceil(64) as usize);
        let digits = digits.flat_map(|word| [word as u32, (word >> 32) as u32]);
        Self::from_big(width, BigUint::new(digits.collect()))
    }

    /// Parses a decimal number with an optional minus sign, wrapping it to `width`.
    pub fn from_decimal(width: u32, text: &str) -> Option<Self> {
        if let Ok(small) = text.parse::<i128>() {
            return Some(Self::signed(width, small));
        }
        let (sign, magnitude) = text.parse::<BigInt>().ok()?.into_parts();
        let magnitude = Self::from_big(width, magnitude);
        Some(if sign == Sign::Minus { -&magnitude } else { magnitude })
    }

    /// Zero.
    #[inline]
    pub fn zero(width: u32) -> Self {
        Self::new(width, 0)
    }

    /// All bits set.
    #[inline]
    pub fn ones(width: u32) -> Self {
        match width {
            ..=128 => Self::new(width, u128::MAX),
            _ => Self::wide_ones(width),
        }
    }

    #[cold]
    fn wide_ones(width: u32) -> Self {
        Self::from_big(width, (BigUint::from(1u8) << width) - 1u8)
    }

    /// The low `count` bits set.
    pub fn low_bits(width: u32, count: u32) -> Self {
        Self::ones(count.min(width)).zext(width)
    }

    /// The most negative signed value.
    pub fn signed_min(width: u32) -> Self {
        Self::new(width, 1).shl(width.saturating_sub(1))
    }

    /// The number of bits.
    #[inline]
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The 64-bit word at `index`, least significant first; zero past the end.
    #[inline]
    pub fn word(&self, index: usize) -> u64 {
        match &self.repr {
            Repr::Small(words) => words.get(index).copied().unwrap_or(0),
            Repr::Big(big) => big.iter_u64_digits().nth(index).unwrap_or(0),
        }
    }

    /// The low 128 bits.
    #[inline]
    pub fn low_u128(&self) -> u128 {
        match self.repr {
            Repr::Small(words) => joined(words),
            Repr::Big(_) => joined([self.word(0), self.word(1)]),
        }
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        (self.width <= 64 || self.width - self.leading_zeros() <= 64).then(|| self.word(0))
    }

    /// The signed value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        let narrow = self.sext(64);
        (self.width <= 64 || narrow.sext(self.width) == *self).then(|| narrow.word(0) as i64)
    }

    /// The unsigned value.
    pub fn to_big(&self) -> BigUint {
        match &self.repr {
            Repr::Small(_) => self.low_u128().into(),
            Repr::Big(big) => (**big).clone(),
        }
    }

    /// Whether no bit is set.
    #[inline]
    pub fn is_zero(&self) -> bool {
        match &self.repr {
            Repr::Small(words) => *words == [0, 0],
            Repr::Big(big) => big.bits() == 0,
        }
    }

    /// Whether every bit is set.
    pub fn is_ones(&self) -> bool {
        self.count_ones() == self.width
    }

    /// The bit at `index`; clear past the end.
    #[inline]
    pub fn bit(&self, index: u32) -> bool {
        self.word(index as usize / 64) >> (index % 64) & 1 == 1
    }

    /// Whether the top bit is set.
    #[inline]
    pub fn is_negative(&self) -> bool {
        self.bit(self.width.saturating_sub(1))
    }

    /// The number of set bits.
    pub fn count_ones(&self) -> u32 {
        match &self.repr {
            Repr::Small(_) => self.low_u128().count_ones(),
            Repr::Big(big) => big.count_ones() as u32,
        }
    }

    /// The number of clear bits above the highest set bit.
    pub fn leading_zeros(&self) -> u32 {
        match &self.repr {
            Repr::Small(_) => self.low_u128().leading_zeros() - (128 - self.width),
            Repr::Big(big) => self.width - big.bits() as u32,
        }
    }

    /// The number of clear bits below the lowest set bit; the width for zero.
    pub fn trailing_zeros(&self) -> u32 {
        match &self.repr {
            Repr::Small(_) => self.low_u128().trailing_zeros().min(self.width),
            Repr::Big(big) => big.trailing_zeros().map_or(self.width, |count| count as u32),
        }
    }

    /// Zero-extends or truncates to `width`.
    #[inline]
    pub fn zext(&self, width: u32) -> Self {
        match width {
            ..=128 => Self::new(width, self.low_u128()),
            _ => Self::from_big(width, self.to_big()),
        }
    }

    /// Sign-extends or truncates to `width`.
    #[inline]
    pub fn sext(&self, width: u32) -> Self {
        match (self.width, width) {
            (1..=64, ..=128) => {
                let spare = 64 - self.width;
                Self::new(width, ((self.word(0) << spare) as i64 >> spare) as u128)
            }
            _ => self.wide_sext(width),
        }
    }

    #[cold]
    fn wide_sext(&self, width: u32) -> Self {
        if self.is_negative() { !&(!self).zext(width) } else { self.zext(width) }
    }

    /// The `width` bits from bit `start` up.
    pub fn extract(&self, start: u32, width: u32) -> Self {
        self.lshr(start).zext(width)
    }

    /// Shifts left; zero if `amount` is the width or more.
    pub fn shl(&self, amount: u32) -> Self {
        match &self.repr {
            _ if amount >= self.width => Self::zero(self.width),
            Repr::Small(_) => Self::new(self.width, self.low_u128() << amount),
            Repr::Big(big) => Self::from_big(self.width, &**big << amount),
        }
    }

    /// Shifts right, filling with zeros.
    pub fn lshr(&self, amount: u32) -> Self {
        match &self.repr {
            _ if amount >= self.width => Self::zero(self.width),
            Repr::Small(_) => Self::new(self.width, self.low_u128() >> amount),
            Repr::Big(big) => Self::from_big(self.width, &**big >> amount),
        }
    }

    /// Shifts right, filling with the sign.
    pub fn ashr(&self, amount: u32) -> Self {
        if self.is_negative() { !&(!self).lshr(amount) } else { self.lshr(amount) }
    }

    /// The absolute value; the most negative value is its own.
    pub fn abs(&self) -> Self {
        if self.is_negative() { -self } else { self.clone() }
    }

    /// The unsigned quotient and remainder; `None` for a zero divisor.
    pub fn div_rem(&self, divisor: &Self) -> Option<(Self, Self)> {
        (!divisor.is_zero()).then(|| {
            (
                self.zip(divisor, |a, b| a / b, |a, b| a / b),
                self.zip(divisor, |a, b| a % b, |a, b| a % b),
            )
        })
    }

    /// Compares as unsigned numbers.
    pub fn ucmp(&self, other: &Self) -> Ordering {
        match (&self.repr, &other.repr) {
            (Repr::Big(a), Repr::Big(b)) => a.cmp(b),
            _ => self.low_u128().cmp(&other.low_u128()),
        }
    }

    /// Compares as signed numbers.
    pub fn scmp(&self, other: &Self) -> Ordering {
        other.is_negative().cmp(&self.is_negative()).then_with(|| self.ucmp(other))
    }

    #[inline(always)]
    fn zip(
        &self,
        other: &Self,
        small: impl FnOnce(u128, u128) -> u128,
        big: impl FnOnce(&BigUint, &BigUint) -> BigUint,
    ) -> Self {
        debug_assert_eq!(self.width, other.width);
        match (&self.repr, &other.repr) {
            (&Repr::Small(a), &Repr::Small(b)) => {
                Self::new(self.width, small(joined(a), joined(b)))
            }
            _ => self.zip_wide(other, big),
        }
    }

    #[cold]
    #[inline(never)]
    fn zip_wide(&self, other: &Self, big: impl FnOnce(&BigUint, &BigUint) -> BigUint) -> Self {
        Self::from_big(
            self.width,
            match (&self.repr, &other.repr) {
                (Repr::Big(a), Repr::Big(b)) => big(a, b),
                _ => big(&self.to_big(), &other.to_big()),
            },
        )
    }
}

#[inline(always)]
fn joined([low, high]: [u64; 2]) -> u128 {
    u128::from(low) | u128::from(high) << 64
}

macro_rules! operator {
    ($trait:ident, $method:ident, $small:expr) => {
        impl ops::$trait for &ApInt {
            type Output = ApInt;

            #[inline]
            fn $method(self, other: Self) -> ApInt {
                self.zip(other, $small, |a, b| ops::$trait::$method(a, b))
            }
        }
    };
}
operator!(Add, add, u128::wrapping_add);
operator!(Mul, mul, u128::wrapping_mul);
operator!(BitAnd, bitand, ops::BitAnd::bitand);
operator!(BitOr, bitor, ops::BitOr::bitor);
operator!(BitXor, bitxor, ops::BitXor::bitxor);

impl ops::Sub for &ApInt {
    type Output = ApInt;

    #[inline]
    fn sub(self, other: Self) -> ApInt {
        self.zip(other, u128::wrapping_sub, |a, b| a + (BigUint::from(1u8) << self.width) - b)
    }
}

impl ops::Not for &ApInt {
    type Output = ApInt;

    #[inline]
    fn not(self) -> ApInt {
        self ^ &ApInt::ones(self.width)
    }
}

impl ops::Neg for &ApInt {
    type Output = ApInt;

    fn neg(self) -> ApInt {
        &ApInt::zero(self.width) - self
    }
}

/// Signed decimal, as LLVM writes integers.
impl fmt::Display for ApInt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_i64() {
            Some(small) => small.fmt(f),
            None if self.is_negative() => write!(f, "-{}", self.abs().to_big()),
            None => self.to_big().fmt(f),
        }
    }
}

impl fmt::Debug for ApInt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{} {self}", self.width)
    }
}
