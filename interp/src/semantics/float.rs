//! Operations on defined floats.

use std::cmp::Ordering;

use miscomp_core::ir::{ApInt, Flags, FloatKind, FloatPredicate};
use rustc_apfloat::ieee;

use super::{
    Computed, Fault, Latitude, Operation, Pure,
    int::Narrow,
    real::{DoubleDouble, Real, Soft},
};

/// An instruction or intrinsic from floats to a float of the same format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Neg,
    Abs,
    CopySign,
    /// The operand itself: what fast-math flags on a `select`, `phi` or call apply to.
    Identity,
    Sqrt,
    Fma,
    MulAdd,
    MinNum,
    MaxNum,
    Minimum,
    Maximum,
    MinimumNum,
    MaximumNum,
    Floor,
    Ceil,
    Trunc,
    Round,
    RoundEven,
    Canonicalize,
    Ldexp,
    // From here on, the result is only an approximation.
    Powi,
    Pow,
    Atan2,
    Hypot,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Exp,
    Exp2,
    Exp10,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Cbrt,
}

impl FloatOp {
    pub fn arity(self) -> usize {
        use FloatOp::*;
        match self {
            Fma | MulAdd => 3,
            Add | Sub | Mul | Div | Rem | CopySign | Ldexp | Powi | Pow | Atan2 | Hypot => 2,
            _ if self.selects() => 2,
            _ => 1,
        }
    }

    /// Whether it only moves bits, and so keeps the payload of a NaN.
    pub fn is_bitwise(self) -> bool {
        matches!(self, Self::Neg | Self::Abs | Self::CopySign | Self::Identity)
    }

    fn selects(self) -> bool {
        (Self::MinNum as u8..=Self::MaximumNum as u8).contains(&(self as u8))
    }

    fn is_approximate(self) -> bool {
        self as u8 >= Self::Powi as u8
    }
}

/// The bits of the test of `llvm.is.fpclass`.
pub mod class {
    pub const SIGNALING: u16 = 1;
    pub const QUIET: u16 = 2;
    pub const NAN: u16 = 3;
    pub const INFINITY: u16 = 0x204;
    pub const SUBNORMAL: u16 = 0x090;
    pub const ZERO: u16 = 0x060;
    pub const POSITIVE_FINITE: u16 = 0x180;
    pub const POSITIVE_INFINITY: u16 = 0x200;
}

/// Where the parts of a format lie.
#[derive(Clone, Copy)]
pub struct Format {
    fraction_bits: u32,
    exponent_shift: u32,
    sign_bit: u32,
}

impl Format {
    /// For `ppc_fp128` it describes the leading double.
    #[inline]
    pub fn of(kind: FloatKind) -> Self {
        let (fraction_bits, sign_bit) = match kind {
            FloatKind::Half => (10, 15),
            FloatKind::BFloat => (7, 15),
            FloatKind::Float => (23, 31),
            FloatKind::Double | FloatKind::PpcFp128 => (52, 63),
            FloatKind::X86Fp80 => (63, 79),
            FloatKind::Fp128 => (112, 127),
        };
        let exponent_shift = fraction_bits + u32::from(kind == FloatKind::X86Fp80);
        Self { fraction_bits, exponent_shift, sign_bit }
    }

    #[inline]
    pub fn sign(self) -> u128 {
        1 << self.sign_bit
    }

    fn exponent(self) -> u128 {
        self.sign() - (1 << self.exponent_shift)
    }

    fn exponent_and_bias(self, bits: u128) -> (u32, u32) {
        let field = |bits: u128| ((bits & self.exponent()) >> self.exponent_shift) as u32;
        (field(bits), field(u128::MAX) / 2)
    }

    fn quiet(self) -> u128 {
        1 << (self.fraction_bits - 1)
    }

    /// The preferred NaN. A value that has all these bits is a quiet NaN.
    pub fn nan(self) -> u128 {
        self.sign() - self.quiet()
    }

    /// The one bit of `llvm.is.fpclass` that `bits` belongs to.
    pub fn class(self, bits: u128) -> u16 {
        let (exponent, fraction) = (bits & self.exponent(), bits & ((1 << self.fraction_bits) - 1));
        let distance_from_zero = match (exponent, fraction) {
            (0, 0) => 0,
            (0, _) => 1,
            _ if exponent != self.exponent() => 2,
            (_, 0) => 3,
            _ => return if bits & self.quiet() == 0 { class::SIGNALING } else { class::QUIET },
        };
        if bits & self.sign() == 0 {
            0x40 << distance_from_zero
        } else {
            0x20 >> distance_from_zero
        }
    }

    /// False for the encodings of `x86_fp80` whose integer bit disagrees with the exponent.
    fn is_canonical(self, bits: u128) -> bool {
        let integer_bit = bits >> self.fraction_bits & 1 == 1;
        self.exponent_shift == self.fraction_bits || integer_bit == (bits & self.exponent() != 0)
    }
}

/// Evaluates `$body` with `$real` standing for the arithmetic of `$kind`.
macro_rules! with_real {
    ($kind:expr, $real:ident => $body:expr) => {
        match $kind {
            FloatKind::Half => with_real!(@ Soft<ieee::Half>, $real => $body),
            FloatKind::BFloat => with_real!(@ Soft<ieee::BFloat>, $real => $body),
            FloatKind::Float => with_real!(@ f32, $real => $body),
            FloatKind::Double => with_real!(@ f64, $real => $body),
            FloatKind::X86Fp80 => with_real!(@ Soft<ieee::X87DoubleExtended>, $real => $body),
            FloatKind::Fp128 | FloatKind::PpcFp128 => with_real!(@ Soft<ieee::Quad>, $real => $body),
        }
    };
    (@ $type:ty, $real:ident => $body:expr) => {{
        type $real = $type;
        $body
    }};
}

/// The nearest `double`, for printing.
pub fn to_f64(kind: FloatKind, bits: u128) -> f64 {
    let bits = if kind == FloatKind::PpcFp128 { DoubleDouble::decode(bits) } else { bits };
    with_real!(kind, R => R::from_raw(bits).to_f64())
}

/// The bits of the float nearest to `value`.
pub fn from_f64(kind: FloatKind, value: f64) -> u128 {
    let bits = with_real!(kind, R => R::from_f64(value).raw());
    if kind == FloatKind::PpcFp128 { DoubleDouble::encode(bits) } else { bits }
}

/// One legal result of `op`. `fmuladd` is not fused.
#[inline(always)]
fn compute<R: Real>(op: FloatOp, sign: u128, [x, y, z]: [u128; 3]) -> u128 {
    use FloatOp::*;
    let (a, b, c) = (R::from_raw(x), R::from_raw(y), R::from_raw(z));
    let result = match op {
        Add => a.add(b),
        Sub => a.sub(b),
        Mul => a.mul(b),
        Div => a.div(b),
        MulAdd => a.mul(b).add(c),
        Neg => return x ^ sign,
        Abs => return x & !sign,
        CopySign => return x & !sign | y & sign,
        Identity | Canonicalize => return x,
        _ => compute_rare(op, sign, [x, y, z]),
    };
    result.raw()
}

#[inline(never)]
fn compute_rare<R: Real>(op: FloatOp, sign: u128, [x, y, z]: [u128; 3]) -> R {
    use FloatOp::*;
    let [a, b, c] = [x, y, z].map(R::from_raw);
    let unary = |function: fn(f64) -> f64| R::from_f64(function(a.to_f64()));
    let binary = |function: fn(f64, f64) -> f64| R::from_f64(function(a.to_f64(), b.to_f64()));
    match op {
        Rem => a.rem(b),
        Fma => a.fma(b, c),
        Floor => a.integral(rustc_apfloat::Round::TowardNegative),
        Ceil => a.integral(rustc_apfloat::Round::TowardPositive),
        Trunc => a.integral(rustc_apfloat::Round::TowardZero),
        Round => a.integral(rustc_apfloat::Round::NearestTiesToAway),
        RoundEven => a.integral(rustc_apfloat::Round::NearestTiesToEven),
        Ldexp => a.scale((y as i32).clamp(-50_000, 50_000)),
        Powi => R::from_f64(libm::pow(a.to_f64(), (y as i32).into())),
        Pow => binary(libm::pow),
        Atan2 => binary(libm::atan2),
        Hypot => binary(libm::hypot),
        // Rounding twice is harmless for a square root in the formats narrower than `double`.
        Sqrt => unary(f64::sqrt),
        Sin => unary(libm::sin),
        Cos => unary(libm::cos),
        Tan => unary(libm::tan),
        Asin => unary(libm::asin),
        Acos => unary(libm::acos),
        Atan => unary(libm::atan),
        Sinh => unary(libm::sinh),
        Cosh => unary(libm::cosh),
        Tanh => unary(libm::tanh),
        Exp => unary(libm::exp),
        Exp2 => unary(libm::exp2),
        Exp10 => unary(libm::exp10),
        Expm1 => unary(libm::expm1),
        Log => unary(libm::log),
        Log2 => unary(libm::log2),
        Log10 => unary(libm::log10),
        Log1p => unary(libm::log1p),
        Cbrt => unary(libm::cbrt),
        _ => {
            let a_is_nan = a.order(a).is_none();
            let first = match a.order(b) {
                None => a_is_nan == matches!(op, Minimum | Maximum),
                Some(order) => {
                    let less = order.then((y & sign).cmp(&(x & sign))).is_lt();
                    less == matches!(op, MinNum | Minimum | MinimumNum)
                }
            };
            if first { a } else { b }
        }
    }
}

#[inline(always)]
fn compare<R: Real>(predicate: FloatPredicate, a: u128, b: u128) -> bool {
    let relation = match R::from_raw(a).order(R::from_raw(b)) {
        Some(Ordering::Equal) => 1,
        Some(Ordering::Greater) => 2,
        Some(Ordering::Less) => 4,
        None => 8,
    };
    predicate as u8 & relation != 0
}

/// A float with its fraction cut off, as sign and magnitude, if an integer of `width` bits holds it.
#[inline(always)]
fn to_int<R: Real>(bits: u128, sign: u128, signed: bool, width: u32) -> Option<(bool, u128)> {
    let magnitude = R::from_raw(bits).magnitude()?;
    let negative = bits & sign != 0 && magnitude != 0;
    let needed = 128 - (magnitude - u128::from(negative)).leading_zeros() + u32::from(signed);
    (needed <= width && (signed || !negative)).then_some((negative, magnitude))
}

/// The result on `float` or `double` operands, if it leaves no choice to be made or covered.
/// `alone` says that any one legal result will do.
#[inline(always)]
pub fn quick<R: Real>(
    operation: &Operation,
    kind: FloatKind,
    args: [u64; 3],
    alone: bool,
) -> Option<u64> {
    let (sign, args) =
        (Format::of(kind).sign(), [args[0].into(), args[1].into(), u128::from(args[2])]);
    let is_number = |bits: u128| R::from_raw(bits).order(R::from_raw(bits)).is_some();
    let bits = match operation.pure {
        Pure::Float(op, _) if alone || (op as u8) < FloatOp::MulAdd as u8 => {
            Some(compute::<R>(op, sign, args)).filter(|bits| is_number(*bits))?
        }
        Pure::FloatCompare(predicate, _) => compare::<R>(predicate, args[0], args[1]).into(),
        Pure::FloatResize(_, to) if is_number(args[0]) => match to {
            FloatKind::Float => f32::from_f64(R::from_raw(args[0]).to_f64()).raw(),
            FloatKind::Double => R::from_raw(args[0]).to_f64().raw(),
            _ => return None,
        },
        Pure::FloatToInt { signed, .. } => {
            let (negative, magnitude) = to_int::<R>(args[0], sign, signed, operation.to.into())?;
            let bits = if negative { magnitude.wrapping_neg() } else { magnitude };
            bits & ((1 << operation.to) - 1)
        }
        Pure::IntToFloat { signed, .. } => {
            let value = Narrow { bits: args[0] as u64, width: operation.from.into() }.signed();
            let magnitude = if signed { value.unsigned_abs().into() } else { args[0] };
            R::from_int(signed && value < 0, magnitude).raw()
        }
        _ => return None,
    };
    Some(bits as u64)
}

/// The result of an operation that takes or gives a float.
pub fn evaluate(operation: &Operation, args: &[ApInt], flushes: bool) -> Result<Computed, Fault> {
    let Operation { pure, flags, .. } = *operation;
    // The classes of all floats among the operands, and then the result.
    let mut classes = 0;
    let mut inexact = false;
    let mut note = |kind: FloatKind, bits: &ApInt| {
        classes |= Format::of(kind).class(bits.low_u128());
        inexact |= kind == FloatKind::PpcFp128 || !Format::of(kind).is_canonical(bits.low_u128());
    };
    for (index, arg) in args.iter().enumerate() {
        pure.operand_format()
            .filter(|_| !pure.takes_i32(index))
            .into_iter()
            .for_each(|kind| note(kind, arg));
    }
    let mut result = exact(operation, args)?;
    pure.result_format().into_iter().for_each(|kind| note(kind, &result.bits));

    if flags.contains(Flags::NNAN) && classes & class::NAN != 0
        || flags.contains(Flags::NINF) && classes & class::INFINITY != 0
    {
        return Err(Fault::Poison);
    }
    let op = if let Pure::Float(op, _) = pure { Some(op) } else { None };
    if op == Some(FloatOp::Identity) {
        return Ok(result);
    }
    let bitwise = op.is_some_and(FloatOp::is_bitwise) || matches!(pure, Pure::FloatClass(_));
    let rewritten = flags.intersects(Flags::REASSOC | Flags::ARCP | Flags::CONTRACT | Flags::AFN);
    let signaling = classes & class::SIGNALING != 0;
    // A signaling NaN may be treated as a quiet one, so these may or may not pass over it.
    let may_skip_nan = signaling && op.is_some_and(FloatOp::selects);
    if inexact
        || rewritten
        || may_skip_nan
        || flushes && !bitwise && classes & class::SUBNORMAL != 0
    {
        result.latitude = Latitude::Unknown;
    }
    if let Some(format) = pure.result_format().map(Format::of)
        && !bitwise
        && format.class(result.bits.low_u128()) & class::NAN != 0
    {
        let width = result.bits.width();
        result.bits = ApInt::new(width, format.nan());
        if result.latitude == Latitude::None {
            let payload = (format.quiet() - 1) | if signaling { format.quiet() } else { 0 };
            result.latitude = Latitude::Nan(ApInt::new(width, payload));
        } else {
            result.latitude = Latitude::Unknown;
        }
    }
    Ok(result)
}

/// The result by IEEE 754 and the intrinsic's own text, before flags and the rules for NaNs.
fn exact(operation: &Operation, args: &[ApInt]) -> Result<Computed, Fault> {
    let (pure, width) = (operation.pure, u32::from(operation.to));
    let paired = |kind: Option<FloatKind>| kind == Some(FloatKind::PpcFp128);
    let raw: [u128; 3] = std::array::from_fn(|index| {
        let bits = args.get(index).map_or(0, ApInt::low_u128);
        if paired(pure.operand_format()) && !pure.takes_i32(index) {
            DoubleDouble::decode(bits)
        } else {
            bits
        }
    });
    let format = |kind| Format::of(if paired(Some(kind)) { FloatKind::Fp128 } else { kind });
    let mut latitude = Latitude::None;
    let bits = match pure {
        Pure::Float(FloatOp::Identity, _) => return Ok(args[0].clone().into()),
        Pure::Float(op, kind) => {
            let sign = format(kind).sign();
            let bits = match op {
                FloatOp::Sqrt if width > 64 => {
                    with_real!(kind, R => wide_root::<R>(format(kind), raw[0]))
                }
                _ => with_real!(kind, R => compute::<R>(op, sign, raw)),
            };
            let other = match op {
                FloatOp::MulAdd => with_real!(kind, R => compute::<R>(FloatOp::Fma, sign, raw)),
                // LLVM's own folds do not order the two zeros here, whatever the release says.
                FloatOp::MinNum | FloatOp::MaxNum
                    if raw[0] ^ raw[1] == sign && raw[0] & !sign == 0 =>
                {
                    bits ^ sign
                }
                _ => bits,
            };
            let is_nan = |bits| format(kind).class(bits) & class::NAN != 0;
            if op.is_approximate() || is_nan(other) && !is_nan(bits) {
                latitude = Latitude::Unknown;
            } else if other != bits && !is_nan(other) {
                latitude = Latitude::Or(ApInt::new(width, other));
            }
            bits
        }
        Pure::Rounded(op, kind, round) => match kind {
            FloatKind::Half => rounded::<ieee::Half>(op, raw, round),
            FloatKind::BFloat => rounded::<ieee::BFloat>(op, raw, round),
            FloatKind::Float => rounded::<ieee::Single>(op, raw, round),
            FloatKind::Double => rounded::<ieee::Double>(op, raw, round),
            FloatKind::X86Fp80 => rounded::<ieee::X87DoubleExtended>(op, raw, round),
            FloatKind::Fp128 | FloatKind::PpcFp128 => rounded::<ieee::Quad>(op, raw, round),
        },
        Pure::FloatCompare(predicate, kind) => {
            with_real!(kind, R => compare::<R>(predicate, raw[0], raw[1])).into()
        }
        Pure::FloatClass(kind) => (u128::from(format(kind).class(raw[0])) & raw[1] != 0).into(),
        Pure::FloatResize(from, to) => {
            let wide = with_real!(from, R => R::from_raw(raw[0]).to_quad());
            with_real!(to, R => R::from_quad(wide).raw())
        }
        Pure::FloatToInt { kind, signed, saturate } => {
            return float_to_int(kind, format(kind), raw[0], signed, saturate, width)
                .map(Computed::from);
        }
        Pure::IntToFloat { kind, signed } => {
            if operation.flags.contains(Flags::NNEG) && args[0].is_negative() {
                return Err(Fault::Poison);
            }
            let negative = signed && args[0].is_negative();
            let magnitude = if negative { args[0].abs() } else { args[0].clone() };
            // Bits below the top 128 only matter to rounding by whether there are any.
            let dropped = (magnitude.width() - magnitude.leading_zeros()).saturating_sub(128);
            let top = magnitude.lshr(dropped).low_u128()
                | u128::from(magnitude.trailing_zeros() < dropped);
            with_real!(kind, R => R::from_int(negative, top).scale(dropped as i32).raw())
        }
        Pure::Int(_) | Pure::Compare(_) | Pure::Trunc | Pure::ZExt | Pure::SExt => {
            return operation.evaluate(args, false);
        }
    };
    let bits = if paired(pure.result_format()) { DoubleDouble::encode(bits) } else { bits };
    Ok(Computed { bits: ApInt::new(width, bits), latitude })
}

/// The square root in a format wider than `double`, through that of an integer.
fn wide_root<R: Real>(format: Format, bits: u128) -> u128 {
    let (exponent, bias) = format.exponent_and_bias(bits);
    let value = R::from_raw(bits);
    if format.class(bits) & class::POSITIVE_FINITE == 0 {
        return if format.class(bits) & (class::ZERO | class::POSITIVE_INFINITY) != 0 {
            bits
        } else {
            format.nan()
        };
    }
    // Even shifts make it an integer of about 248 bits, whose root has bits to spare for rounding.
    let scale = (119 + bias as i32 - exponent.max(1) as i32) & !1;
    let significand = value.scale(scale).magnitude().unwrap_or(0);
    let shift = (significand.leading_zeros() + 120) & !1;
    let square = ApInt::new(256, significand).shl(shift).to_big();
    let root = square.sqrt();
    let sticky = u128::from(&root * &root != square);
    R::from_int(false, ApInt::from_big(128, root).low_u128() | sticky)
        .scale(-(scale + shift as i32) / 2)
        .raw()
}

fn rounded<F: rustc_apfloat::Float>(op: FloatOp, operands: [u128; 3], round: super::Round) -> u128 {
    let operation = match op {
        FloatOp::Add => F::add_r,
        FloatOp::Sub => F::sub_r,
        FloatOp::Mul => F::mul_r,
        _ => F::div_r,
    };
    operation(F::from_bits(operands[0]), F::from_bits(operands[1]), round).value.to_bits()
}

fn float_to_int(
    kind: FloatKind,
    format: Format,
    bits: u128,
    signed: bool,
    saturate: bool,
    width: u32,
) -> Result<ApInt, Fault> {
    // A float too large for 128 bits is scaled down, which loses nothing: its low bits are zero.
    let (exponent, bias) = format.exponent_and_bias(bits);
    let shift = exponent.saturating_sub(bias + 120).min(width - 1);
    let fitted = with_real!(kind, R => {
        to_int::<R>(R::from_raw(bits).scale(-(shift as i32)).raw(), format.sign(), signed, width - shift)
    });
    if let Some((negative, magnitude)) = fitted {
        let magnitude = ApInt::new(width, magnitude).shl(shift);
        return Ok(if negative { -&magnitude } else { magnitude });
    }
    match (saturate, signed, bits & format.sign() != 0) {
        (false, ..) => Err(Fault::Poison),
        _ if format.class(bits) & class::NAN != 0 => Ok(ApInt::zero(width)),
        (_, true, true) => Ok(ApInt::signed_min(width)),
        (_, true, false) => Ok(!&ApInt::signed_min(width)),
        (_, false, true) => Ok(ApInt::zero(width)),
        (_, false, false) => Ok(ApInt::ones(width)),
    }
}
