//! The expressions, initializers and statements that C++ adds.

use ompc_source::{Fault, Span};

use super::Feature;
use crate::c::ast::*;
use crate::c::lexer::Kind;
use crate::c::names::{Entity, ScopeKind};
use crate::c::parser::Parser;
use crate::directive::Scanner;
use crate::{Name, Result};

fn refused(fault: Fault) -> ExprKind {
    ExprKind::Refused(Box::new(fault))
}

fn cast(name: &TypeName, operand: Expr) -> Expr {
    Expr { span: operand.span, kind: ExprKind::Cast(Box::new(name.clone()), Box::new(operand)) }
}

fn zero(span: Span) -> Expr {
    Expr { kind: ExprKind::Number("0".into()), span }
}

impl Parser<'_> {
    /// `None` for what C reads the same way.
    pub fn cxx_primary(&mut self) -> Result<Option<ExprKind>> {
        let (start, token) = (self.position(), self.peek());
        let kind = match token.text {
            "true" | "false" | "nullptr" | "__null" => ExprKind::Name(self.take().text.into()),
            "this" => self.this(),
            "static_cast" | "const_cast" | "reinterpret_cast" => self.named_cast()?,
            "new" => self.allocation()?,
            "[" => return Err(Feature::Lambda.refusal("", token.span)),
            "throw" => return Err(Feature::Exception.refusal("", token.span)),
            "delete" => return Err(Feature::Allocation.refusal(token.text, token.span)),
            "dynamic_cast" | "typeid" => return Err(Feature::RuntimeType.refusal(token.text, token.span)),
            "__builtin_offsetof" | "__builtin_va_arg" => {
                self.take();
                return self.builtin(token.text);
            }
            _ if token.kind != Kind::Word && token.text != "::" => return Ok(None),
            _ => {
                let Some(found) = self.name_at(start) else { return Ok(None) };
                if matches!(found.entity, Entity::Type(_))
                    || matches!(found.entity, Entity::Foreign(_)) && self.is_type_keyword()
                {
                    return self.functional_cast().map(Some);
                }
                self.note_bases_passed(start, &found);
                let argument = self.type_argument(&found);
                self.rewind(found.end);
                let span = self.span_from(start);
                match found.entity {
                    Entity::Value(name) => ExprKind::Name(name),
                    Entity::Opaque(feature, name) => self.temporary_or(feature.refusal(&name, span))?,
                    Entity::Foreign(name) if self.at("{") => self.temporary_or(Feature::Class.refusal(&name, span))?,
                    Entity::Foreign(name) if found.arguments.is_some() => self.instance(name, argument, span)?,
                    Entity::Functions(names) if found.arguments.is_some() => {
                        refused(Feature::Template.refusal(&names[0], span))
                    }
                    Entity::Foreign(name) => ExprKind::Name(name),
                    Entity::Functions(names) => ExprKind::Name(names.join(",").into()),
                    _ => return Err(Fault::syntax(span, "expected an expression, found a namespace")),
                }
            }
        };
        Ok(Some(kind))
    }

    /// Passes over the braces of `T{...}`.
    fn temporary_or(&mut self, fault: Fault) -> Result<ExprKind> {
        if self.at("{") {
            self.initializer()?;
        }
        Ok(refused(fault))
    }

    /// The few templates of the library that take their type from arguments, once those have been cast.
    fn instance(&mut self, name: Name, argument: Option<TypeName>, span: Span) -> Result<ExprKind> {
        let plain = name.strip_prefix("::std::").unwrap_or(&name);
        let is_limit = plain.starts_with("numeric_limits::");
        let Some(ty) = argument.filter(|_| (is_limit || matches!(plain, "min" | "max" | "clamp")) && self.eat("("))
        else {
            return Ok(refused(Feature::Template.refusal(&name, span)));
        };
        let callee = Expr { kind: ExprKind::Name(format!("::std::{plain}").into()), span };
        let args = self.arguments()?.into_iter().chain(is_limit.then(|| zero(span)));
        Ok(ExprKind::Call(Box::new(callee), args.map(|arg| cast(&ty, arg)).collect()))
    }

    fn this(&mut self) -> ExprKind {
        let span = self.take().span;
        let class = self.names.nearest(|kind| kind == ScopeKind::Class).filter(|_| self.at("->"));
        let Some(Entity::Value(name)) = class.and_then(|class| self.names.member(class, self.peek_at(1).text)) else {
            return refused(Feature::Member.refusal(if self.at("->") { self.peek_at(1).text } else { "this" }, span));
        };
        self.rewind(self.position() + 2);
        ExprKind::Name(name)
    }

    fn named_cast(&mut self) -> Result<ExprKind> {
        let reinterprets = self.take().text == "reinterpret_cast";
        self.expect("<")?;
        let mut name = self.type_name()?;
        self.expect(">")?;
        self.expect("(")?;
        let operand = self.expression()?;
        self.expect(")")?;
        let Some(last @ Derived::Reference { .. }) = name.declarator.derived.last_mut().filter(|_| reinterprets) else {
            return Ok(cast(&name, operand).kind);
        };
        *last = Derived::Pointer(Qualifiers::default());
        let address = Expr { span: operand.span, kind: ExprKind::Prefix("&", Box::new(operand)) };
        Ok(ExprKind::Prefix("*", Box::new(cast(&name, address))))
    }

    fn functional_cast(&mut self) -> Result<ExprKind> {
        let name = TypeName { specifiers: self.specifiers()?, declarator: Declarator::default() };
        if self.at("{") {
            return Ok(ExprKind::CompoundLiteral(Box::new(name), Box::new(self.initializer()?)));
        }
        let start = self.position();
        self.expect("(")?;
        let (mut args, span) = (self.arguments()?, self.span_from(start));
        Ok(match args.len() {
            0 => ExprKind::CompoundLiteral(Box::new(name), Box::new(Initializer::List(Vec::new(), span))),
            1 => cast(&name, args.remove(0)).kind,
            _ => cast(&name, Expr { kind: self.construction(&name.specifiers), span }).kind,
        })
    }

    fn construction(&self, specifiers: &Specifiers) -> ExprKind {
        refused(Feature::Constructor.refusal(self.source.slice(specifiers.span).trim(), specifiers.span))
    }

    /// Keeps the type, for `auto`.
    fn allocation(&mut self) -> Result<ExprKind> {
        let span = self.take().span;
        let fault = Feature::Allocation.refusal("new", span);
        let specifiers = self.specifiers().map_err(|_| fault.clone())?;
        let mut declarator = Declarator::default();
        while self.eat("*") {
            declarator.derived.push(Derived::Pointer(Qualifiers::default()));
        }
        let mut lengths = Vec::new();
        while self.eat("[") {
            lengths.push(Derived::Array(Some(self.expression()?)));
            self.expect("]")?;
        }
        declarator.derived.extend(lengths.into_iter().skip(1).rev().chain([Derived::Pointer(Qualifiers::default())]));
        if self.eat("(") {
            self.arguments()?;
        }
        Ok(cast(&TypeName { specifiers, declarator }, Expr { kind: self.temporary_or(fault)?, span }).kind)
    }

    pub fn member_name(&mut self) -> Result<Name> {
        let is_template = self.eat("template");
        let name = self.expect_name()?;
        // `p.x < n > (y)` is no real code, but `p.get<0>()` is.
        let is_call = |&end: &usize| self.token(end).text == "(" && (is_template || end == self.position() + 3);
        if let Some(end) = self.after_angles(self.position()).filter(is_call) {
            return Err(Feature::MemberFunction.refusal(&name, self.token(end).span));
        }
        Ok(name)
    }

    /// Where C++ also takes a braced list.
    pub fn assigned_value(&mut self) -> Result<Expr> {
        let start = self.position();
        if !(self.cxx && self.at("{")) {
            return self.assignment();
        }
        let name = Box::new(TypeName::of(BaseType::Auto, self.next_span()));
        let kind = ExprKind::CompoundLiteral(name, Box::new(self.nested(|parser| parser.initializer())?));
        Ok(self.finish(start, kind))
    }

    pub fn cxx_initializer(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> Result<Option<Initializer>> {
        let start = self.position();
        if self.at("=") && matches!(self.peek_at(1).text, "delete" | "default") && self.peek_at(2).text == ";" {
            self.rewind(start + 2);
            return Ok(None);
        }
        let read = if self.eat("=") || self.at("{") {
            self.initializer()
        } else if self.eat("(") {
            self.arguments().map(|mut args| {
                let only = args.pop().filter(|_| args.is_empty());
                Initializer::Expr(only.unwrap_or(Expr { kind: self.construction(specifiers), span: declarator.span }))
            })
        } else {
            return Ok(None);
        };
        // The variable's type is still of use, if this is the last that the declaration has.
        let initializer = read.or_else(|fault| {
            let Some(end) = self.end_of_last_initializer(start) else { return Err(fault) };
            self.rewind(end);
            Ok(Initializer::Expr(self.finish(start, refused(fault))))
        })?;
        // Braces round one value change nothing for a scalar, and `auto x{1}` is an `int`.
        Ok(Some(match initializer {
            Initializer::List(mut entries, _)
                if matches!(&entries[..], [(path, Initializer::Expr(_))] if path.is_empty())
                    && match (&specifiers.base, declarator.derived.last()) {
                        (_, Some(derived)) => matches!(derived, Derived::Pointer(_)),
                        (BaseType::Auto, _) => self.token(start).text == "{",
                        (base, _) => {
                            matches!(base, BaseType::Int { .. } | BaseType::Long { .. } | BaseType::LongLong { .. })
                        }
                    } =>
            {
                entries.remove(0).1
            }
            other => other,
        }))
    }

    pub fn function_suffix(&mut self, declarator: &mut Declarator) -> Result<Derived> {
        self.expect("(")?;
        // In a block, `T x(std::something)` declares no function.
        let is_in_block = self.names.open().skip(1).any(|it| self.names.scopes[it].kind == ScopeKind::Block);
        if is_in_block && !(self.at(")") || self.at("...") || self.type_starts_at(0)) {
            return self.unexpected("a parameter");
        }
        let function = self.parameters()?;
        while self.eat("noexcept") || self.eat("throw") {
            if self.eat("(") {
                self.skip_to_close()?;
            }
        }
        if self.eat("->") {
            declarator.result = Some(self.type_name()?.into());
        }
        Ok(function)
    }

    /// `None` for what C reads the same way.
    pub fn cxx_statement(&mut self) -> Result<Option<StmtKind>> {
        match self.peek().text {
            "using" | "namespace" => Ok(Some(self.using()?.map_or(StmtKind::Empty, StmtKind::Declaration))),
            "try" => Err(Feature::Exception.refusal("", self.next_span())),
            _ if self.at_structured_binding() => Err(Feature::Binding.refusal("", self.next_span())),
            "if" | "while" | "switch" if self.peek_at(1).text == "(" && self.declares_at(2) => {
                let fault = Fault::unsupported(self.peek_at(2).span, "a declaration in a condition in device code");
                Err(fault.with_note("declare the variable before the statement"))
            }
            _ => Ok(None),
        }
    }

    fn at_structured_binding(&self) -> bool {
        let words = (0..).map(|ahead| self.peek_at(ahead).text);
        words.filter(|word| !matches!(*word, "static" | "const" | "&" | "&&")).take(2).eq(["auto", "["])
    }

    fn declares_at(&mut self, ahead: usize) -> bool {
        let start = self.position();
        self.rewind(start + ahead);
        let is_named = self.type_starts_at(0) && self.type_name().is_ok_and(|it| it.declarator.name.is_some());
        let declares = is_named && (self.at("=") || self.at("{"));
        self.rewind(start);
        declares
    }

    /// The variable of a range-based `for`, as if the range's first element were its initializer.
    pub fn range_header(&mut self) -> Result<Declaration> {
        if !self.at_declaration() {
            return self.unexpected("a declaration");
        }
        let TypeName { specifiers, mut declarator } = self.type_name()?;
        self.expect(":")?;
        let range = self.assigned_value()?;
        self.expect(")")?;
        let (span, index) = (range.span, Box::new(zero(range.span)));
        declarator.initializer = Some(Initializer::Expr(Expr { kind: ExprKind::Index(Box::new(range), index), span }));
        self.introduce(&specifiers, &mut declarator)?;
        Ok(Declaration { specifiers, declarators: vec![declarator] })
    }

    pub fn range_loop(&mut self, declaration: Declaration) -> Result<StmtKind> {
        let (first, body) = (declaration.specifiers.span, *self.boxed_statement()?);
        let span = first.to(body.span);
        let block = StmtKind::Block(vec![Stmt { kind: StmtKind::Declaration(declaration), span: first }, body]);
        let (fault, inner) = (Feature::RangeLoop.refusal("", first), vec![Stmt { kind: block, span }]);
        Ok(StmtKind::Unparsed(Unparsed { fault, names: Vec::new(), inner, span }))
    }
}
