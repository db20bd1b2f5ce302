//! The names and signatures of overloaded intrinsics.

use std::fmt::Write;

use super::*;

/// What the result or a parameter of an intrinsic must be. A position counts the result as 0 and
/// the parameters from 1.
#[derive(Clone, Copy)]
enum Slot {
    /// These five are the overloaded types, which the name lists in order. Vectors count as their
    /// lanes do.
    Any,
    AnyInt,
    AnyFloat,
    AnyPtr,
    AnyVector,
    /// An overloaded scalar pointer or integer.
    OnePtr,
    OneInt,
    Is(TypeId),
    Same(usize),
    LaneOf(usize),
    /// `i1`, with as many lanes as the type at that position.
    MaskOf(usize),
    /// An overloaded type of this kind with as many lanes as the type at that position.
    IntLike(usize),
    PtrLike(usize),
    /// `{ T, i1 }` for the first parameter's `T`.
    WithOverflow,
}

/// The signatures that an intrinsic has had, in LLVM 14 to 22. Empty for one that is not listed.
fn forms(base: &str) -> &'static [&'static [Slot]] {
    use Slot::*;
    const VOID: Slot = Is(TypeId::VOID);
    const I1: Slot = Is(TypeId::I1);
    const I32: Slot = Is(TypeId::I32);
    const I64: Slot = Is(TypeId::I64);
    let name = base.strip_prefix("llvm.").unwrap_or_default();
    match name.strip_prefix("vector.reduce.") {
        Some("add" | "mul" | "and" | "or" | "xor" | "smax" | "smin" | "umax" | "umin")
        | Some("fmax" | "fmin" | "fmaximum" | "fminimum") => return &[&[LaneOf(1), AnyVector]],
        Some("fadd" | "fmul") => return &[&[LaneOf(2), LaneOf(2), AnyVector]],
        _ => {}
    }
    match name {
        "memcpy" | "memcpy.inline" | "memmove" => &[&[VOID, OnePtr, OnePtr, OneInt, I1]],
        "memset" | "memset.inline" => &[&[VOID, OnePtr, Is(TypeId::I8), OneInt, I1]],
        "lifetime.start" | "lifetime.end" => &[&[VOID, I64, OnePtr], &[VOID, OnePtr]],
        "invariant.start" => &[&[Any, I64, OnePtr]],
        "launder.invariant.group" | "strip.invariant.group" | "threadlocal.address" => {
            &[&[OnePtr, Same(0)]]
        }
        "ptrmask" => &[&[AnyPtr, Same(0), IntLike(0)]],
        "objectsize" => &[&[OneInt, OnePtr, I1, I1, I1]],
        "prefetch" => &[&[VOID, OnePtr, I32, I32, I32]],
        "assume" => &[&[VOID, I1]],
        "trap" | "debugtrap" | "donothing" | "sideeffect" => &[&[VOID]],
        "ubsantrap" => &[&[VOID, Is(TypeId::I8)]],
        "expect" => &[&[AnyInt, Same(0), Same(0)]],
        "expect.with.probability" => &[&[AnyInt, Same(0), Same(0), Is(TypeId::DOUBLE)]],
        "is.constant" => &[&[I1, Any]],
        "ssa.copy" => &[&[Any, Same(0)]],
        "vscale" => &[&[OneInt]],
        "bswap" | "bitreverse" | "ctpop" => &[&[AnyInt, Same(0)]],
        "abs" | "ctlz" | "cttz" => &[&[AnyInt, Same(0), I1]],
        "smax" | "smin" | "umax" | "umin" | "sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat"
        | "sshl.sat" | "ushl.sat" | "clmul" => &[&[AnyInt, Same(0), Same(0)]],
        "scmp" | "ucmp" => &[&[AnyInt, IntLike(0), Same(1)]],
        "fshl" | "fshr" => &[&[AnyInt, Same(0), Same(0), Same(0)]],
        "smul.fix" | "umul.fix" | "sdiv.fix" | "udiv.fix" | "smul.fix.sat" | "umul.fix.sat"
        | "sdiv.fix.sat" | "udiv.fix.sat" => &[&[AnyInt, Same(0), Same(0), I32]],
        "sadd.with.overflow" | "uadd.with.overflow" | "ssub.with.overflow"
        | "usub.with.overflow" | "smul.with.overflow" | "umul.with.overflow" => {
            &[&[WithOverflow, AnyInt, Same(1)]]
        }
        "fabs" | "sqrt" | "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "round"
        | "roundeven" | "canonicalize" | "arithmetic.fence" | "sin" | "cos" | "tan" | "asin"
        | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "exp" | "exp2" | "exp10" | "log"
        | "log2" | "log10" => &[&[AnyFloat, Same(0)]],
        "copysign" | "minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum"
        | "pow" | "atan2" => &[&[AnyFloat, Same(0), Same(0)]],
        "fma" | "fmuladd" => &[&[AnyFloat, Same(0), Same(0), Same(0)]],
        "powi" | "ldexp" => &[&[AnyFloat, Same(0), AnyInt]],
        "lround" | "llround" | "lrint" | "llrint" | "fptosi.sat" | "fptoui.sat" => {
            &[&[IntLike(1), AnyFloat]]
        }
        "is.fpclass" => &[&[MaskOf(1), AnyFloat, I32]],
        "masked.load" => &[
            &[AnyVector, OnePtr, I32, MaskOf(0), Same(0)],
            &[AnyVector, OnePtr, MaskOf(0), Same(0)],
        ],
        "masked.store" => {
            &[&[VOID, AnyVector, OnePtr, I32, MaskOf(1)], &[VOID, AnyVector, OnePtr, MaskOf(1)]]
        }
        "masked.gather" => &[
            &[AnyVector, PtrLike(0), I32, MaskOf(0), Same(0)],
            &[AnyVector, PtrLike(0), MaskOf(0), Same(0)],
        ],
        "masked.scatter" => &[
            &[VOID, AnyVector, PtrLike(1), I32, MaskOf(1)],
            &[VOID, AnyVector, PtrLike(1), MaskOf(1)],
        ],
        "masked.expandload" => &[&[AnyVector, Is(TypeId::PTR), MaskOf(0), Same(0)]],
        "masked.compressstore" => &[&[VOID, AnyVector, Is(TypeId::PTR), MaskOf(1)]],
        "vector.reverse" => &[&[AnyVector, Same(0)]],
        "amdgcn.addrspacecast.nonnull" => &[&[OnePtr, OnePtr]],
        _ => &[],
    }
}

/// The name of an intrinsic without its overloaded types: `llvm.memcpy` for
/// `llvm.memcpy.p0.p0.i64`.
pub fn intrinsic_base(name: &str) -> &str {
    let is_type = |part: &str| {
        let numbered = |prefix: &&str| {
            let rest = part.strip_prefix(prefix);
            rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        ["i", "p", "v", "f", "a", "nxv", "bf", "ppcf"].iter().any(numbered)
            || part.starts_with("s_")
            || part.starts_with("sl_")
    };
    let first_type = name.match_indices('.').find(|(dot, _)| is_type(&name[dot + 1..]));
    first_type.map_or(name, |(dot, _)| &name[..dot])
}

impl Context {
    /// The name of the intrinsic `base` for these overloaded types, as LLVM mangles it.
    pub fn intrinsic_name(&self, base: &str, overloads: &[TypeId]) -> String {
        let mut name = base.to_owned();
        for &ty in overloads {
            name.push('.');
            self.mangle(ty, &mut name);
        }
        name
    }

    /// The name that a common intrinsic has with `signature`. `name` may list any types or none.
    /// It is `None` for other functions, and for a signature that the intrinsic cannot have.
    pub fn remangle(&self, name: &str, signature: TypeId) -> Option<String> {
        let base = intrinsic_base(name);
        let mut overloads = forms(base).iter().find_map(|form| self.overloads(form, signature))?;
        if base == "llvm.invariant.start" {
            overloads.remove(0);
        }
        Some(self.intrinsic_name(base, &overloads))
    }

    /// Whether `name` is a common intrinsic that cannot have `signature`.
    pub(crate) fn misfits_intrinsic(&self, name: &str, signature: TypeId) -> bool {
        let forms = forms(intrinsic_base(name));
        !forms.is_empty() && forms.iter().all(|form| self.overloads(form, signature).is_none())
    }

    fn overloads(&self, form: &[Slot], signature: TypeId) -> Option<Vec<TypeId>> {
        let signature = self.signature(signature)?;
        if signature.variadic || signature.params.len() + 1 != form.len() {
            return None;
        }
        let at = |position: usize| match position {
            0 => signature.result,
            _ => signature.params[position - 1],
        };
        let lanes_agree = |ty, other| self.lanes(ty) == self.lanes(at(other));
        let is_mask = |ty, other| self.scalar_of(ty) == TypeId::I1 && lanes_agree(ty, other);
        let mut overloads = Vec::new();
        for (position, &slot) in form.iter().enumerate() {
            let ty = at(position);
            let (fits, overloaded) = match slot {
                Slot::Any => (true, true),
                Slot::AnyInt => (self.int_width(ty).is_some(), true),
                Slot::AnyFloat => (self.float_kind(ty).is_some(), true),
                Slot::AnyPtr => (self.space_of(ty).is_some(), true),
                Slot::AnyVector => (self.lanes(ty).is_some(), true),
                Slot::OnePtr => (matches!(self[ty], Type::Ptr(_)), true),
                Slot::OneInt => (matches!(self[ty], Type::Int(_)), true),
                Slot::IntLike(of) => (self.int_width(ty).is_some() && lanes_agree(ty, of), true),
                Slot::PtrLike(of) => (self.space_of(ty).is_some() && lanes_agree(ty, of), true),
                Slot::Is(expected) => (ty == expected, false),
                Slot::Same(other) => (ty == at(other), false),
                Slot::LaneOf(other) => (ty == self.scalar_of(at(other)), false),
                Slot::MaskOf(other) => (is_mask(ty, other), false),
                Slot::WithOverflow => {
                    let fields = self.struct_body(ty).map(|body| &*body.fields);
                    (matches!(fields, Some(&[sum, bit]) if sum == at(1) && is_mask(bit, 1)), false)
                }
            };
            if !fits {
                return None;
            }
            overloads.extend(overloaded.then_some(ty));
        }
        Some(overloads)
    }

    fn mangle(&self, ty: TypeId, out: &mut String) {
        let mut group = |open: std::fmt::Arguments, members: &[TypeId], close: &str| {
            // Writing to a string cannot fail.
            let _ = out.write_fmt(open);
            members.iter().for_each(|&member| self.mangle(member, out));
            out.push_str(close);
        };
        match &self[ty] {
            Type::Int(width) => group(format_args!("i{width}"), &[], ""),
            Type::Float(FloatKind::BFloat) => out.push_str("bf16"),
            Type::Float(FloatKind::PpcFp128) => out.push_str("ppcf128"),
            Type::Float(kind) => group(format_args!("f{}", kind.width()), &[], ""),
            Type::Ptr(space) => group(format_args!("p{space}"), &[], ""),
            Type::Vector { len, element, scalable } => {
                group(format_args!("{}v{len}", if *scalable { "nx" } else { "" }), &[*element], "");
            }
            Type::Array { len, element } => group(format_args!("a{len}"), &[*element], ""),
            Type::Struct(body) => group(format_args!("sl_"), &body.fields, "s"),
            Type::Named(Name::Text(name)) => group(format_args!("s_{}", &self[*name]), &[], "s"),
            Type::Named(Name::Number(number)) => group(format_args!("s_s.{number}"), &[], ""),
            Type::Function(Signature { result, params, variadic }) => {
                group(format_args!("f_"), &[*result], "");
                group(format_args!(""), params, if *variadic { "varargf" } else { "f" });
            }
            Type::Target { name, types, ints } => {
                group(format_args!("t{}", &self[*name]), &[], "");
                types.iter().for_each(|&ty| group(format_args!("_"), &[ty], ""));
                ints.iter().for_each(|int| group(format_args!("_{int}"), &[], ""));
                out.push('t');
            }
            Type::Void => out.push_str("isVoid"),
            Type::Metadata => out.push_str("Metadata"),
            Type::Label => out.push_str("label"),
            Type::Token => out.push_str("token"),
            Type::X86Mmx => out.push_str("x86mmx"),
            Type::X86Amx => out.push_str("x86amx"),
        }
    }
}
