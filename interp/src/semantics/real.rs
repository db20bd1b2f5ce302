//! IEEE 754 arithmetic in each format: the host's for `float` and `double`, software for the rest.

use std::cmp::Ordering;

use rustc_apfloat::{
    Float, FloatConvert, Round, Status,
    ieee::{Double, Quad},
};

/// The correctly rounded primitives of one format.
pub trait Real: Copy {
    fn from_raw(bits: u128) -> Self;
    fn raw(self) -> u128;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    fn rem(self, other: Self) -> Self;
    fn fma(self, factor: Self, addend: Self) -> Self;
    fn integral(self, round: Round) -> Self;
    fn scale(self, exponent: i32) -> Self;
    fn order(self, other: Self) -> Option<Ordering>;
    fn from_f64(value: f64) -> Self;
    fn to_f64(self) -> f64;
    /// Every format but `ppc_fp128` fits in this one.
    fn from_quad(value: Quad) -> Self;
    fn to_quad(self) -> Quad;
    fn from_int(negative: bool, magnitude: u128) -> Self;
    /// The magnitude with its fraction cut off, if that fits.
    fn magnitude(self) -> Option<u128>;
}

macro_rules! native {
    ($float:ty, $bits:ty, $soft:ty, $fmod:path, $fma:path, $scalbn:path) => {
        #[rustfmt::skip]
        impl Real for $float {
            #[inline(always)] fn from_raw(bits: u128) -> Self { Self::from_bits(bits as $bits) }
            #[inline(always)] fn raw(self) -> u128 { self.to_bits().into() }
            #[inline(always)] fn add(self, other: Self) -> Self { self + other }
            #[inline(always)] fn sub(self, other: Self) -> Self { self - other }
            #[inline(always)] fn mul(self, other: Self) -> Self { self * other }
            #[inline(always)] fn div(self, other: Self) -> Self { self / other }
            fn rem(self, other: Self) -> Self { $fmod(self, other) }
            fn fma(self, factor: Self, addend: Self) -> Self { $fma(self, factor, addend) }
            fn integral(self, round: Round) -> Self {
                match round {
                    Round::NearestTiesToEven => self.round_ties_even(),
                    Round::NearestTiesToAway => self.round(),
                    Round::TowardPositive => self.ceil(),
                    Round::TowardNegative => self.floor(),
                    Round::TowardZero => self.trunc(),
                }
            }
            fn scale(self, exponent: i32) -> Self { $scalbn(self, exponent) }
            #[inline(always)] fn order(self, other: Self) -> Option<Ordering> { self.partial_cmp(&other) }
            #[inline(always)] fn from_f64(value: f64) -> Self { value as Self }
            #[inline(always)] fn to_f64(self) -> f64 { self.into() }
            fn from_quad(value: Quad) -> Self { Self::from_raw(Soft::<$soft>::from_quad(value).raw()) }
            fn to_quad(self) -> Quad { Soft::<$soft>::from_raw(self.raw()).to_quad() }
            #[inline(always)] fn from_int(negative: bool, magnitude: u128) -> Self {
                let value = u64::try_from(magnitude).map_or_else(|_| magnitude as Self, |small| small as Self);
                if negative { -value } else { value }
            }
            #[inline(always)] fn magnitude(self) -> Option<u128> {
                let size = self.abs();
                if size < 9e18 { Some(size as i64 as u128) } else { (f64::from(size) < 2f64.powi(128)).then(|| size as u128) }
            }
        }
    };
}
native!(f32, u32, rustc_apfloat::ieee::Single, libm::fmodf, libm::fmaf, libm::scalbnf);
native!(f64, u64, Double, libm::fmod, libm::fma, libm::scalbn);

/// A format computed in software.
#[derive(Clone, Copy)]
pub struct Soft<F>(F);

fn convert<A: FloatConvert<B>, B: Float>(value: A) -> B {
    value.convert(&mut false).value
}

#[rustfmt::skip]
impl<F> Real for Soft<F>
where
    F: Float + FloatConvert<Quad>,
    Quad: FloatConvert<F>,
{
    fn from_raw(bits: u128) -> Self { Self(F::from_bits(bits)) }
    fn raw(self) -> u128 { self.0.to_bits() }
    fn add(self, other: Self) -> Self { Self((self.0 + other.0).value) }
    fn sub(self, other: Self) -> Self { Self((self.0 - other.0).value) }
    fn mul(self, other: Self) -> Self { Self((self.0 * other.0).value) }
    fn div(self, other: Self) -> Self { Self((self.0 / other.0).value) }
    fn rem(self, other: Self) -> Self { Self(self.0.c_fmod(other.0).value) }
    fn fma(self, factor: Self, addend: Self) -> Self { Self(self.0.mul_add(factor.0, addend.0).value) }
    fn integral(self, round: Round) -> Self { Self(self.0.round_to_integral(round).value) }
    fn scale(self, exponent: i32) -> Self { Self(self.0.scalbn(exponent)) }
    fn order(self, other: Self) -> Option<Ordering> { self.0.partial_cmp(&other.0) }
    fn from_f64(value: f64) -> Self { Self::from_quad(widen(value)) }
    fn to_f64(self) -> f64 { narrow(self.to_quad()) }
    fn from_quad(value: Quad) -> Self { Self(convert(value)) }
    fn to_quad(self) -> Quad { convert(self.0) }
    fn from_int(negative: bool, magnitude: u128) -> Self {
        let value = F::from_u128(magnitude).value;
        Self(if negative { -value } else { value })
    }
    fn magnitude(self) -> Option<u128> {
        let result = self.0.abs().to_u128(128);
        (!result.status.contains(Status::INVALID_OP)).then_some(result.value)
    }
}

fn widen(value: f64) -> Quad {
    convert(Double::from_bits(value.raw()))
}

fn narrow(value: Quad) -> f64 {
    f64::from_raw(convert::<Quad, Double>(value).to_bits())
}

/// `ppc_fp128`, a sum of two doubles, computed in `fp128`. LLVM promises nothing exact of it.
#[derive(Clone, Copy)]
pub struct DoubleDouble;

impl DoubleDouble {
    pub fn decode(bits: u128) -> u128 {
        let (high, low) = (f64::from_raw(bits), f64::from_raw(bits >> 64));
        if low == 0.0 { widen(high).to_bits() } else { (widen(high) + widen(low)).value.to_bits() }
    }

    pub fn encode(quad: u128) -> u128 {
        let high = narrow(Quad::from_bits(quad));
        let low = if high.is_finite() {
            narrow((Quad::from_bits(quad) - widen(high)).value)
        } else {
            0.0
        };
        high.raw() | low.raw() << 64
    }
}
