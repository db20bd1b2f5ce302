use super::*;
use crate::text::lexer::is_bare;

impl Piece for TypeId {
    #[inline]
    fn write(self, printer: &mut Printer) {
        write_type(&mut printer.out, printer.ctx, self);
    }
}

/// ` addrspace(N)`.
impl Piece for AddrSpace {
    fn write(self, printer: &mut Printer) {
        put!(printer, " addrspace(", self.0, ")");
    }
}

pub(super) fn write_type(out: &mut String, ctx: &Context, ty: TypeId) {
    // Each arm copies a string of known length, which needs no call.
    match ty {
        TypeId::I32 => out.push_str("i32"),
        TypeId::PTR => out.push_str("ptr"),
        TypeId::I64 => out.push_str("i64"),
        TypeId::I8 => out.push_str("i8"),
        TypeId::I16 => out.push_str("i16"),
        TypeId::I1 => out.push_str("i1"),
        _ => write_structure(out, ctx, &ctx[ty]),
    }
}

fn write_structure(out: &mut String, ctx: &Context, ty: &Type) {
    let mut sequence = |open, len: u64, element, close| {
        out.push_str(open);
        write_number(out, len);
        out.push_str(" x ");
        write_type(out, ctx, element);
        out.push(close);
    };
    match ty {
        &Type::Array { len, element } => sequence("[", len, element, ']'),
        &Type::Vector { len, element, scalable } => {
            sequence(if scalable { "<vscale x " } else { "<" }, len.into(), element, '>');
        }
        Type::Int(width) => {
            out.push('i');
            write_number(out, *width);
        }
        Type::Ptr(AddrSpace(0)) => out.push_str("ptr"),
        Type::Ptr(space) => {
            out.push_str("ptr addrspace(");
            write_number(out, space.0);
            out.push(')');
        }
        Type::Float(kind) => out.push_str(kind.into()),
        Type::Struct(body) => write_struct(out, ctx, body),
        Type::Named(Name::Text(name)) => write_name(out, '%', &ctx[*name]),
        Type::Named(Name::Number(number)) => {
            out.push('%');
            write_number(out, *number);
        }
        Type::Function(Signature { result, params, variadic }) => {
            write_type(out, ctx, *result);
            out.push_str(" (");
            write_types(out, ctx, params);
            out.push_str(close_params(*variadic, params.len()));
        }
        Type::Target { name, types, ints } => {
            out.extend(["target(\"", &ctx[*name], if types.is_empty() { "\"" } else { "\", " }]);
            write_types(out, ctx, types);
            for &int in ints {
                out.push_str(", ");
                write_number(out, int);
            }
            out.push(')');
        }
        Type::Void => out.push_str("void"),
        Type::Label => out.push_str("label"),
        Type::Metadata => out.push_str("metadata"),
        Type::Token => out.push_str("token"),
        Type::X86Mmx => out.push_str("x86_mmx"),
        Type::X86Amx => out.push_str("x86_amx"),
    }
}

fn write_types(out: &mut String, ctx: &Context, types: &[TypeId]) {
    for (index, &ty) in types.iter().enumerate() {
        if index > 0 {
            out.push_str(", ");
        }
        write_type(out, ctx, ty);
    }
}

pub(super) fn write_struct(out: &mut String, ctx: &Context, body: &StructBody) {
    let (open, close) = struct_brackets(body);
    out.push_str(open);
    write_types(out, ctx, &body.fields);
    out.push_str(close);
}

pub(super) fn struct_brackets(body: &StructBody) -> (&'static str, &'static str) {
    match (body.packed, body.fields.is_empty()) {
        (false, false) => ("{ ", " }"),
        (false, true) => ("{", "}"),
        (true, false) => ("<{ ", " }>"),
        (true, true) => ("<{", "}>"),
    }
}

/// What follows `count` parameters.
pub(super) fn close_params(variadic: bool, count: usize) -> &'static str {
    match (variadic, count) {
        (false, _) => ")",
        (true, 0) => "...)",
        (true, _) => ", ...)",
    }
}

pub(super) fn write_name(out: &mut String, sigil: char, name: &str) {
    let quote = if is_bare(name) { "" } else { "\"" };
    out.push(sigil);
    out.extend([quote, name, quote]);
}
