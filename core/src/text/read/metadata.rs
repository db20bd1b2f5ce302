//! Metadata: nodes, attachments, operands and debug records.

use super::{types::starts_type, *};

impl Reader<'_, '_> {
    /// `!0 = distinct !{...}`.
    pub(super) fn node_definition(&mut self) -> Read<()> {
        let at = self.token.start;
        let name = Name::Number(self.number()?);
        self.expect(b'=')?;
        let distinct = self.eat_word("distinct");
        let node = MdNode { distinct, kind: self.node_contents()? };
        let id = match self.nodes.get(name) {
            Some(Entry { awaited: None, .. }) => return self.redefined(at),
            Some(Entry { id, .. }) => {
                self.module.metadata[id] = node;
                id
            }
            None => self.module.metadata.push(node),
        };
        self.nodes.insert(name, Entry::defined(id));
        Ok(())
    }

    /// `!name = !{...}`.
    pub(super) fn named_metadata(&mut self) -> Read<()> {
        let name = self.bump_text();
        let name = self.module.ctx.symbol(name);
        for punct in *b"=!{" {
            self.expect(punct)?;
        }
        let nodes = self.collect(b'}', Self::node)?;
        self.module.named_metadata.push(NamedMetadata { name, nodes });
        Ok(())
    }

    /// A node, by number or written in place.
    fn node(&mut self) -> Read<MdNodeId> {
        if self.token.kind != Kind::Metadata(Spelling::Number) {
            let kind = self.nested(Self::node_contents)?;
            return Ok(self.module.metadata.push(MdNode { distinct: false, kind }));
        }
        let at = self.token.start;
        let name = Name::Number(self.number()?);
        Ok(self.nodes.get(name).map(|entry| entry.id).unwrap_or_else(|| {
            let id = self.module.metadata.push(MdNode::tuple([]));
            self.nodes.insert(name, Entry { id, awaited: Some(at) });
            id
        }))
    }

    fn node_contents(&mut self) -> Read<MdKind> {
        if self.token.kind == Kind::Metadata(Spelling::Bare) {
            return self.specialized();
        }
        if !self.eat(b'!') {
            return self.expected("a metadata node");
        }
        self.expect(b'{')?;
        Ok(MdKind::Tuple(self.collect(b'}', Self::metadata)?))
    }

    /// `!DILocation(...)`. Only its references are understood; the rest stays text.
    fn specialized(&mut self) -> Read<MdKind> {
        let name = self.bump_text();
        let name = self.module.ctx.symbol(name);
        self.expect(b'(')?;
        let mut pieces = smallvec::SmallVec::<[MdPiece; 16]>::new();
        let mut text_start = self.token.start;
        let mut field = "";
        loop {
            let is_reference = match self.token.kind {
                Kind::Metadata(_) | Kind::Punct(b'!' | b'[' | b'<') | Kind::Local(_) => true,
                Kind::Punct(b'{') => field != "operands",
                Kind::Word => starts_type(self.text()),
                Kind::Label(_) => {
                    field = self.text();
                    false
                }
                Kind::End | Kind::Invalid | Kind::Global(_) | Kind::Punct(b'(') => {
                    return self.expected("a field or `)`");
                }
                _ => false,
            };
            if !is_reference && !self.at(b')') {
                self.bump();
                continue;
            }
            let text_end = if is_reference { self.token.start } else { self.consumed };
            if text_start < text_end {
                pieces.push(MdPiece::Text(self.one_line(text_start, text_end).into()));
            }
            if self.eat(b')') {
                return Ok(MdKind::Specialized { name, pieces: pieces.drain(..).collect() });
            }
            pieces.push(MdPiece::Reference(self.metadata()?));
            if !matches!(self.token.kind, Kind::Punct(b',' | b')' | b'}')) {
                return self.expected("`,` or `)`");
            }
            text_start = self.consumed;
        }
    }

    fn metadata(&mut self) -> Read<Metadata> {
        match self.token.kind {
            Kind::Punct(b'!') if self.second().kind == Kind::String => {
                self.bump();
                self.string().map(Metadata::String)
            }
            Kind::Metadata(_) | Kind::Punct(b'!') => self.node().map(Metadata::Node),
            Kind::Word if self.text() == "null" => {
                self.bump();
                Ok(Metadata::Null)
            }
            _ => self.typed_const().map(Metadata::Const),
        }
    }

    /// `!kind !node`.
    pub(super) fn attachment(&mut self) -> Read<Attachment> {
        if self.token.kind != Kind::Metadata(Spelling::Bare) {
            return self.expected("metadata, such as `!range !0`");
        }
        let kind = self.bump_text();
        Ok(Attachment { kind: self.module.ctx.symbol(kind), node: self.node()? })
    }

    /// What follows the type `metadata` in a call, or stands in a debug record.
    pub(super) fn metadata_operand(&mut self) -> Read<MdOperandId> {
        let operand = match self.token.kind {
            Kind::Metadata(_) if self.text() == "DIArgList" => {
                self.bump();
                self.expect(b'(')?;
                MdOperand::ArgList(self.collect(b')', Self::data_value)?)
            }
            Kind::Metadata(_) | Kind::Punct(b'!') => MdOperand::Global(self.metadata()?),
            _ => MdOperand::Value(self.data_value()?),
        };
        Ok(self.scope.body.metadata_operands.push(operand))
    }

    /// A typed value that is not metadata again.
    fn data_value(&mut self) -> Read<Value> {
        let at = self.token.start;
        match self.value_type()? {
            TypeId::METADATA => self.bad_type(at, TypeId::METADATA, "wrapped as metadata"),
            ty => self.value(ty),
        }
    }

    /// `#dbg_value(...)`.
    pub(super) fn debug_record(&mut self) -> Read<InstKind> {
        let kind = self.text().strip_prefix("dbg_").and_then(|kind| kind.parse().ok());
        let Some(kind) = kind else { return self.expected("a debug record") };
        self.bump();
        self.expect(b'(')?;
        let args = self.collect(b')', Self::metadata_operand)?.into();
        Ok(InstKind::DebugRecord { kind, args })
    }
}
