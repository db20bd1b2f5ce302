//! Metadata. A node gets its number when it is first named, so unused nodes are left out.

use super::{labels::Label, *};
use crate::text::{
    dialect,
    lexer::{self, Kind},
};

impl Piece for MdNodeId {
    fn write(self, printer: &mut Printer) {
        let node = &printer.module.metadata[self];
        if let MdKind::Specialized { name, pieces } = &node.kind
            && matches!(pieces[..], [] | [MdPiece::Text(_)])
            && printer.ctx[*name] == *"DIExpression"
        {
            return put!(printer, &node.kind);
        }
        if printer.node_numbers[self] == 0 {
            printer.nodes.push(self);
            printer.node_numbers[self] = printer.nodes.len() as u32;
        }
        put!(printer, "!", printer.node_numbers[self] - 1);
    }
}

impl Piece for &MdKind {
    fn write(self, printer: &mut Printer) {
        match self {
            MdKind::Tuple(operands) => put!(printer, "!{", List(operands.iter().copied()), "}"),
            MdKind::Specialized { name, pieces } => {
                put!(printer, "!", *name, "(");
                for piece in pieces {
                    match piece {
                        MdPiece::Text(text) => printer.fields(*name, text),
                        MdPiece::Reference(reference) => put!(printer, *reference),
                    }
                }
                put!(printer, ")");
            }
        }
    }
}

impl Piece for Metadata {
    fn write(self, printer: &mut Printer) {
        match self {
            Self::Null => put!(printer, "null"),
            Self::String(text) => put!(printer, "!", Quoted(text)),
            Self::Const(constant) if printer.is_dangling(constant) => put!(printer, "null"),
            Self::Const(constant) => put!(printer, Typed(constant)),
            Self::Node(node) => put!(printer, node),
        }
    }
}

impl Piece for &Attachment {
    fn write(self, printer: &mut Printer) {
        put!(printer, "!", self.kind, " ", self.node);
    }
}

impl Piece for MdOperandId {
    fn write(self, printer: &mut Printer) {
        match &printer.body().metadata_operands[self] {
            MdOperand::Global(metadata) => put!(printer, *metadata),
            MdOperand::Value(value) => printer.described_value(*value),
            MdOperand::ArgList(values) => {
                put!(printer, "!DIArgList(");
                printer.list(values.iter().copied(), Printer::described_value);
                put!(printer, ")");
            }
        }
    }
}

impl Printer<'_> {
    /// Some fields of a specialized node, without those that the release lacks.
    fn fields(&mut self, node: Symbol, text: &str) {
        let (node, release) = (&self.ctx[node], self.release);
        let lacked =
            dialect::NEW_DEBUG_FIELDS.iter().filter(|new| release < new.2 && new.0 == node);
        if release >= Release::NEWEST || !lacked.clone().any(|new| text.contains(new.1)) {
            return put!(self, text);
        }
        let (mut written, mut token) = (0, lexer::next(text, 0));
        while token.kind != Kind::End {
            let next = lexer::next(text, token.end);
            let starts_field =
                token.kind == Kind::Punct(b',') && matches!(next.kind, Kind::Label(_));
            if starts_field && lacked.clone().any(|new| new.1 == next.text(text)) {
                let value = lexer::next(text, next.end);
                if value.kind != Kind::End {
                    put!(self, &text[written..token.start as usize]);
                    written = value.end as usize;
                    token = lexer::next(text, value.end);
                    continue;
                }
            }
            token = next;
        }
        put!(self, &text[written..]);
    }

    /// A value inside metadata, which is poison once its instruction has gone.
    fn described_value(&mut self, value: Value) {
        match value {
            Value::Inst(inst)
                if matches!(self.labels.locals.insts[inst.index()], Label::Missing) =>
            {
                let ty = self.body()[inst].ty;
                put!(self, if ty == TypeId::VOID { TypeId::I1 } else { ty }, " poison");
            }
            Value::Const(constant) if self.is_dangling(constant) => {
                put!(self, self.ctx[constant].ty, " poison")
            }
            _ => put!(self, Typed(value)),
        }
    }

    /// Whether a constant names a global that was erased. Metadata does not keep one alive.
    fn is_dangling(&self, constant: ConstId) -> bool {
        let mut dangles = self
            .ctx
            .as_global(constant)
            .is_some_and(|global| matches!(self.module.globals[global].kind, GlobalKind::Erased));
        self.ctx[constant].kind.for_each_operand(|operand| dangles |= self.is_dangling(operand));
        dangles
    }

    pub(super) fn named_metadata(&mut self) {
        for NamedMetadata { name, nodes } in &self.module.named_metadata {
            put!(self, "!", *name, " = !{", List(nodes.iter().copied()), "}\n");
        }
    }
}
