//! Declaration specifiers: type words, qualifiers, attributes, and C's structs and enums.

use std::rc::Rc;

use ompc_source::Fault;

use super::ast::*;
use super::lexer::Kind;
use super::parser::Parser;
use crate::directive::Scanner;
use crate::{Name, Result};

#[rustfmt::skip]
const TYPE_WORDS: &[&str] = &[
    "void", "_Bool", "char", "short", "int", "long", "float", "double", "signed", "__signed", "__signed__", "unsigned",
    "_Complex", "__complex__", "__complex", "__int128", "__int128_t", "__uint128_t", "_Float16", "_Float32", "_Float64",
    "_Float32x", "_Float64x", "_Float128", "__float128", "__float80", "__bf16", "__builtin_va_list", "__auto_type",
    "bool",
];
const CONST_WORDS: &[&str] = &["const", "__const", "__const__", "constexpr"];
const VOLATILE_WORDS: &[&str] = &["volatile", "__volatile", "__volatile__"];
const IGNORED_WORDS: &[&str] = &["restrict", "__restrict", "__restrict__", "auto", "_Noreturn"];
#[rustfmt::skip]
const OTHER_SPECIFIERS: &[&str] = &[
    "typedef", "extern", "static", "register", "inline", "__inline", "__inline__", "_Thread_local", "__thread",
    "struct", "union", "enum", "typeof", "__typeof", "__typeof__", "_Atomic", "_Alignas", "__attribute__", "__attribute",
];

impl Parser<'_> {
    /// Whether a type or a declaration starts `ahead` tokens on.
    pub fn type_starts_at(&self, ahead: usize) -> bool {
        let token = self.peek_at(ahead);
        let lists = [TYPE_WORDS, CONST_WORDS, VOLATILE_WORDS, IGNORED_WORDS, OTHER_SPECIFIERS];
        token.kind == Kind::Word && lists.iter().any(|list| list.contains(&token.text))
            || if self.cxx { self.cxx_type_starts_at(self.position() + ahead) } else { self.is_typedef(token.text) }
    }

    pub fn is_type_keyword(&self) -> bool {
        TYPE_WORDS.contains(&self.peek().text) || matches!(self.peek().text, "decltype" | "__typeof__" | "typename")
    }

    pub fn specifiers(&mut self) -> Result<Specifiers> {
        self.nested(|parser| parser.specifier_list())
    }

    fn specifier_list(&mut self) -> Result<Specifiers> {
        let start = self.position();
        let (mut storage, mut attributes) = (StorageClass::None, Attributes::default());
        let (mut qualifiers, mut is_inline, mut is_thread_local) = (Qualifiers::default(), false, false);
        let (mut words, mut base, mut is_constexpr) = (Vec::new(), None, false);
        loop {
            self.attributes(&mut attributes)?;
            if self.at("_Alignas") {
                continue;
            }
            let before = self.position();
            let token = self.take();
            match token.text {
                "constexpr" | "consteval" if self.cxx => is_constexpr = true,
                "auto" if self.cxx => base = Some(BaseType::Auto),
                "typename" | "constinit" if self.cxx => {}
                "mutable" if self.cxx => attributes.unsupported = Some("a `mutable` member"),
                "thread_local" if self.cxx => is_thread_local = true,
                "decltype" | "__decltype" if self.cxx => base = Some(self.decltype()?),
                "struct" | "class" | "union" if self.cxx => base = Some(self.class(token)?),
                "enum" if self.cxx => base = Some(self.cxx_enumeration()?),
                "typedef" => storage = StorageClass::Typedef,
                "extern" => storage = StorageClass::Extern,
                "static" => storage = StorageClass::Static,
                "register" => storage = StorageClass::Register,
                "inline" | "__inline" | "__inline__" => is_inline = true,
                "_Thread_local" | "__thread" => is_thread_local = true,
                "struct" | "union" => base = Some(self.record(token.text == "union", token.packed)?),
                "enum" => base = Some(self.enumeration()?),
                "typeof" | "__typeof" | "__typeof__" => base = Some(self.type_of()?),
                "_Atomic" => {
                    attributes.unsupported = Some("`_Atomic`");
                    if self.at("(") {
                        base = Some(self.type_of()?);
                    }
                }
                word if CONST_WORDS.contains(&word) => qualifiers.is_const = true,
                "restrict" | "__restrict" | "__restrict__" => qualifiers.is_restrict = true,
                word if VOLATILE_WORDS.contains(&word) => qualifiers.is_volatile = true,
                word if IGNORED_WORDS.contains(&word) || word == "__extension__" => {}
                word if TYPE_WORDS.contains(&word) && !self.is_typedef(word) && !self.redefines(word, storage) => {
                    words.push(word);
                }
                word if base.is_none() && words.is_empty() && !self.cxx && self.is_typedef(word) => {
                    base = Some(BaseType::Typedef(word.into()));
                }
                _ => {
                    self.rewind(before);
                    if !self.cxx || base.is_some() || !words.is_empty() {
                        break;
                    }
                    base = Some(self.named_type()?);
                }
            }
        }
        if base.is_none() && words.is_empty() && self.peek_at(1).kind == Kind::Word && !self.type_starts_at(1) {
            return Err(Fault::syntax(self.next_span(), format!("unknown type `{}`", self.peek().text)));
        }
        let base = base.unwrap_or_else(|| arithmetic_type(&words));
        Ok(Specifiers {
            base,
            storage,
            qualifiers,
            is_inline,
            is_constexpr,
            is_thread_local,
            attributes,
            span: self.span_from(start),
        })
    }

    /// Where the compiler lacks `bool`, or `_Float32` and its kin, programs declare them as typedefs.
    fn redefines(&self, word: &str, storage: StorageClass) -> bool {
        (word.starts_with("_Float") || word == "bool") && storage == StorageClass::Typedef && self.at(";")
    }

    fn parenthesized_operand(&mut self) -> Result<Operand> {
        if let Some(name) = self.parenthesized_type()? {
            return Ok(Operand::Type(Box::new(name)));
        }
        self.expect("(")?;
        let operand = Operand::Expr(self.expression()?);
        self.expect(")")?;
        Ok(operand)
    }

    fn type_of(&mut self) -> Result<BaseType> {
        Ok(match self.parenthesized_operand()? {
            Operand::Type(name) => BaseType::Type(name.into()),
            Operand::Expr(expr) => BaseType::TypeOf(Rc::new(expr)),
        })
    }

    /// Skips those of C23's attributes that change nothing.
    pub fn standard_attributes(&mut self) -> Result<()> {
        const HARMLESS: &[&str] = &[
            "fallthrough",
            "maybe_unused",
            "nodiscard",
            "noreturn",
            "deprecated",
            "unsequenced",
            "reproducible",
            "likely",
            "unlikely",
        ];
        const HARMLESS_GNU: &[&str] =
            &["always_inline", "noinline", "const", "pure", "hot", "cold", "unused", "flatten"];
        while self.at("[") && self.peek_at(1).text == "[" {
            let start = self.position();
            self.rewind(start + 2);
            while !self.eat("]") {
                let is_gnus = self.peek_at(1).text == "::" && self.eat("gnu") && self.eat("::");
                let token = self.take();
                let word = token.text.trim_matches('_');
                if !(HARMLESS.contains(&word) || is_gnus && HARMLESS_GNU.contains(&word)) {
                    return Err(Fault::unsupported(token.span, format!("the attribute `{}`", token.text)));
                }
                if self.eat("(") {
                    self.skip_to_close()?;
                }
                self.eat(",");
            }
            self.expect("]")?;
        }
        Ok(())
    }

    pub fn attributes(&mut self, attributes: &mut Attributes) -> Result<()> {
        self.standard_attributes()?;
        while self.eat("_Alignas") || self.cxx && self.eat("alignas") {
            let (span, operand) = (self.next_span(), Box::new(self.parenthesized_operand()?));
            attributes.alignments.push(match *operand {
                Operand::Expr(value) => value,
                Operand::Type(_) => Expr { kind: ExprKind::AlignOf(operand), span },
            });
        }
        while self.eat("__attribute__") || self.eat("__attribute") {
            self.expect("(")?;
            self.expect("(")?;
            while !self.eat(")") {
                let token = self.take();
                let has_arguments = self.eat("(");
                match token.text.trim_matches('_') {
                    "" => return self.unexpected("`)`"),
                    "aligned" if has_arguments => attributes.alignments.push(self.assignment()?),
                    "aligned" => {
                        attributes.alignments.push(Expr { kind: ExprKind::Number("16".into()), span: token.span })
                    }
                    "packed" => attributes.packed = true,
                    "vector_size" => attributes.unsupported = Some("a vector type"),
                    "mode" => attributes.unsupported = Some("the `mode` attribute"),
                    "cleanup" => attributes.unsupported = Some("the `cleanup` attribute"),
                    "ms_struct" | "scalar_storage_order" => attributes.unsupported = Some("a foreign struct layout"),
                    _ => {}
                }
                if has_arguments {
                    self.skip_to_close()?;
                }
            }
            self.expect(")")?;
        }
        Ok(())
    }

    fn record(&mut self, is_union: bool, max_align: u32) -> Result<BaseType> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let tag = self.eat_name();
        let mut members = None;
        if self.eat("{") {
            let members = members.insert(Vec::new());
            while !self.eat("}") {
                if self.peek().kind == Kind::Directive {
                    self.directive();
                } else if !self.eat(";") && !self.skip_static_assert()? {
                    members.push(self.member()?);
                }
            }
            self.attributes(&mut attributes)?;
        }
        Ok(BaseType::Record(Rc::new(Record { is_union, max_align, tag, members, attributes, class: Class::default() })))
    }

    fn member(&mut self) -> Result<Declaration> {
        let mut member = Declaration { specifiers: self.specifiers()?, declarators: Vec::new() };
        while !self.at(";") {
            let mut declarator = self.declarator()?;
            if self.eat(":") {
                declarator.bit_width = Some(self.conditional()?);
                self.attributes(&mut declarator.attributes)?;
            }
            member.declarators.push(declarator);
            if !self.eat(",") {
                break;
            }
        }
        self.expect(";")?;
        Ok(member)
    }

    fn enumeration(&mut self) -> Result<BaseType> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let tag = self.eat_name();
        let underlying = if self.type_starts_at(1) && self.eat(":") { Some(self.specifiers()?) } else { None };
        let enumerators = if self.eat("{") { Some(self.enumerators(&mut attributes)?) } else { None };
        Ok(BaseType::Enum(Rc::new(Enum { tag, underlying, enumerators, is_scoped: false, attributes })))
    }

    pub fn enumerators(&mut self, attributes: &mut Attributes) -> Result<Vec<(Name, Option<Expr>)>> {
        let mut enumerators = Vec::new();
        while !self.at("}") {
            let word = self.expect_name()?;
            self.attributes(&mut Attributes::default())?;
            let value = if self.eat("=") { Some(self.conditional()?) } else { None };
            enumerators.push((self.declare(&word), value));
            if !self.eat(",") {
                break;
            }
        }
        self.expect("}")?;
        self.attributes(attributes)?;
        Ok(enumerators)
    }

    pub fn qualifiers(&mut self, attributes: &mut Attributes) -> Result<Qualifiers> {
        let mut qualifiers = Qualifiers::default();
        loop {
            self.attributes(attributes)?;
            match self.peek().text {
                word if CONST_WORDS.contains(&word) => qualifiers.is_const = true,
                "restrict" | "__restrict" | "__restrict__" => qualifiers.is_restrict = true,
                word if VOLATILE_WORDS.contains(&word) => qualifiers.is_volatile = true,
                "_Atomic" => attributes.unsupported = Some("`_Atomic`"),
                word if IGNORED_WORDS.contains(&word) || word == "static" => {}
                _ => return Ok(qualifiers),
            }
            self.take();
        }
    }
}

fn arithmetic_type(words: &[&str]) -> BaseType {
    let has = |choices: &[&str]| words.iter().any(|word| choices.contains(word));
    let complex = has(&["_Complex", "__complex__", "__complex"]);
    let signed = !has(&["unsigned"]);
    let longs = words.iter().filter(|&&word| word == "long").count();
    let host_only = |name, size: u64| BaseType::HostOnly { name, size: size << u32::from(complex) };
    match () {
        () if has(&["void"]) => BaseType::Void,
        () if has(&["_Bool", "bool"]) => BaseType::Bool,
        () if has(&["__auto_type"]) => BaseType::Auto,
        () if has(&["__builtin_va_list"]) => host_only("va_list", 24),
        () if has(&["__int128", "__int128_t", "__uint128_t"]) => host_only("__int128", 16),
        () if has(&["_Float16", "__bf16"]) => host_only("_Float16", 2),
        () if has(&["_Float128", "__float128"]) => host_only("_Float128", 16),
        () if has(&["_Float64x", "__float80"]) || has(&["double"]) && longs > 0 => host_only("long double", 16),
        () if has(&["float", "_Float32"]) => BaseType::Float { complex },
        () if has(&["double", "_Float64", "_Float32x"]) || complex && words.len() == 1 => BaseType::Double { complex },
        () if complex => host_only("complex integer", 4),
        () if has(&["char"]) => BaseType::Char { signed: (words.len() > 1).then_some(signed) },
        () if has(&["short"]) => BaseType::Short { signed },
        () if longs == 1 => BaseType::Long { signed },
        () if longs > 1 => BaseType::LongLong { signed },
        () => BaseType::Int { signed },
    }
}
