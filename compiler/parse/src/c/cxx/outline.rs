//! tree-sitter's view of a declaration or statement that the parser cannot read: the names that it declares, and the
//! statements within it that have directives. Those go back to the parser.

use std::ops::Range;

use ompc_source::Fault;
use tree_sitter::Node;

use super::Feature;
use crate::Name;
use crate::c::ast::*;
use crate::c::lexer::Kind;
use crate::c::names::{Entity, ScopeId, ScopeKind};
use crate::c::parser::Parser;
use crate::directive::Scanner;

/// Deeper than this, a directive is not found, and so is refused.
const DEEPEST: usize = 200;

#[derive(Default)]
pub struct Piece {
    pub names: Vec<Name>,
    pub is_function: bool,
    /// Of a class template.
    members: Vec<Name>,
    /// The first token of each of its base classes.
    bases: Vec<usize>,
    bodies: Vec<Body>,
}

#[derive(Clone, Default)]
struct Body {
    /// Its first token.
    start: usize,
    /// The function that it is in, with its qualifiers.
    owner: Vec<Name>,
    visible: Vec<Binding>,
}

#[derive(Clone)]
enum Binding {
    /// The first token of a declaration that the parser may be able to read, and its names.
    Variable(usize, Vec<Name>),
    Opaque(Feature, Name),
    /// The first token of a base class, whose members are visible.
    Base(usize),
}

/// Tokens as text for tree-sitter, without directives.
struct Excerpt {
    text: String,
    /// Each token's offset in the text and position in the file.
    tokens: Vec<(usize, usize)>,
    /// The offset of each token that directives come before, and the first one's position.
    directives: Vec<(usize, usize)>,
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn is_statement(node: Node) -> bool {
    node.kind().ends_with("_statement") && node.kind() != "init_statement" || node.kind() == "for_range_loop"
}

/// The node that names what a declarator declares, and whether that is a function.
fn core(mut node: Node) -> (Node, bool) {
    let mut is_function = false;
    while node.kind().ends_with("declarator") && node.kind() != "structured_binding_declarator" {
        is_function = node.kind() == "function_declarator" || is_function && node.kind() == "parenthesized_declarator";
        let Some(inner) = node.child_by_field_name("declarator").or(children(node).pop()) else { break };
        node = inner;
    }
    (node, is_function || node.kind() == "operator_cast")
}

impl Excerpt {
    fn word(&self, node: Node) -> Name {
        let name = node.child_by_field_name("name").filter(|_| node.kind().starts_with("template_")).unwrap_or(node);
        self.text.get(name.byte_range()).unwrap_or_default().replace(' ', "").into()
    }

    fn position(&self, node: Node) -> usize {
        let index = self.tokens.partition_point(|token| token.0 < node.start_byte());
        self.tokens.get(index).or(self.tokens.last()).map_or(0, |token| token.1)
    }

    /// Counts those before its first token too.
    fn first_directive(&self, node: Node) -> Option<(usize, usize)> {
        let index = self.directives.partition_point(|directive| directive.0 < node.start_byte());
        self.directives.get(index).copied().filter(|directive| directive.0 < node.end_byte())
    }

    fn declared(&self, node: Node, piece: &mut Piece) {
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            match node.kind() {
                "template_declaration" | "friend_declaration" | "linkage_specification" | "using_declaration" => {
                    pending.extend(children(node).pop())
                }
                "enumerator_list" | "structured_binding_declarator" | "ERROR" => pending.extend(children(node)),
                "qualified_identifier" if node.parent().is_some_and(|it| it.kind() == "using_declaration") => {
                    piece.names.push(last_word(&self.word(node)).into())
                }
                "identifier" | "field_identifier" | "type_identifier" | "operator_name" | "destructor_name"
                | "template_function" | "operator_cast" => piece.names.push(self.word(node)),
                "class_specifier" | "struct_specifier" | "union_specifier" | "enum_specifier" => {
                    let body = node.child_by_field_name("body");
                    piece.bases.extend(children(node).into_iter().flat_map(|child| self.bases(child)));
                    let stands_alone = node.parent().is_some_and(|it| it.child_by_field_name("declarator").is_none());
                    pending.extend(node.child_by_field_name("name").filter(|_| body.is_some() || stands_alone));
                    pending.extend(body.filter(|body| body.kind() == "enumerator_list"));
                    piece
                        .members
                        .extend(body.into_iter().flat_map(children).flat_map(|member| self.names_of_member(member)));
                }
                "alias_declaration" | "concept_definition" | "enumerator" | "optional_type_parameter_declaration" => {
                    pending.extend(node.child_by_field_name("name"))
                }
                "type_parameter_declaration"
                | "variadic_type_parameter_declaration"
                | "template_template_parameter_declaration" => pending.extend(children(node).pop()),
                _ => {
                    pending.extend(node.child_by_field_name("type").filter(|ty| ty.kind().ends_with("_specifier")));
                    for (name, is_function) in node.children_by_field_name("declarator", &mut node.walk()).map(core) {
                        piece.is_function |= is_function;
                        pending.push(name);
                    }
                }
            }
        }
    }

    fn bases(&self, clause: Node) -> Vec<usize> {
        let bases = if clause.kind() == "base_class_clause" { children(clause) } else { Vec::new() };
        bases.into_iter().map(|base| self.position(base)).collect()
    }

    /// Does not look into a class within the class, however deeply those nest.
    fn names_of_member(&self, member: Node) -> Vec<Name> {
        let inner =
            if member.kind() == "template_declaration" { children(member).pop().unwrap_or(member) } else { member };
        let declarators: Vec<Node> =
            inner.children_by_field_name("declarator", &mut inner.walk()).map(|it| core(it).0).collect();
        let ty = inner.child_by_field_name("type").filter(|ty| ty.kind().ends_with("_specifier"));
        let enumerators = ty.filter(|ty| ty.kind() == "enum_specifier").and_then(|ty| ty.child_by_field_name("body"));
        let named = enumerators
            .into_iter()
            .flat_map(children)
            .chain(ty)
            .chain([inner])
            .filter_map(|it| it.child_by_field_name("name"));
        declarators.into_iter().chain(named).map(|name| self.word(name)).collect()
    }

    fn names(&self, node: Node) -> Vec<Name> {
        let mut piece = Piece::default();
        self.declared(node, &mut piece);
        piece.names
    }

    /// Adds what `node` declares for the statements after it.
    fn bind(&self, node: Node, visible: &mut Vec<Binding>) {
        let opaque = |feature, names: Vec<Name>| names.into_iter().map(move |name| Binding::Opaque(feature, name));
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            match node.kind() {
                "template_parameter_list" => visible.extend(
                    children(node).into_iter().flat_map(|it| opaque(Feature::TemplateParameter, self.names(it))),
                ),
                "lambda_capture_initializer" => visible.extend(opaque(
                    Feature::Capture,
                    node.child_by_field_name("left").iter().map(|it| self.word(*it)).collect(),
                )),
                "declaration"
                | "parameter_declaration"
                | "optional_parameter_declaration"
                | "variadic_parameter_declaration" => {
                    visible.push(Binding::Variable(self.position(node), self.names(node)))
                }
                "base_class_clause" => visible.extend(self.bases(node).into_iter().map(Binding::Base)),
                "ERROR" => visible.extend(opaque(Feature::Unread, self.names(node))),
                "parameter_list" | "condition_clause" | "init_statement" | "lambda_capture_specifier" => {
                    pending.extend(children(node).into_iter().rev())
                }
                kind if kind.ends_with("declarator") && kind != "init_declarator" => {
                    let has_parameters = node.child_by_field_name("parameters");
                    pending.extend(has_parameters.or(node.child_by_field_name("declarator")).or(children(node).pop()))
                }
                _ => {}
            }
        }
    }

    fn find_bodies(&self, node: Node, around: &Body, depth: usize, bodies: &mut Vec<Body>) {
        let mut around = around.clone();
        match node.kind() {
            _ if depth > DEEPEST => return,
            "field_declaration_list" => {
                let names = children(node).into_iter().flat_map(|member| self.names_of_member(member));
                around.visible.extend(names.map(|name| Binding::Opaque(Feature::Member, name)));
            }
            "for_range_loop" => {
                around.visible.extend(self.names(node).into_iter().map(|it| Binding::Opaque(Feature::Unread, it)))
            }
            "function_definition" if let Some(declarator) = node.child_by_field_name("declarator") => {
                let mut name = core(declarator).0;
                while let Some(inner) =
                    name.child_by_field_name("name").filter(|_| name.kind() == "qualified_identifier")
                {
                    around.owner.extend(name.child_by_field_name("scope").map(|scope| self.word(scope)));
                    name = inner;
                }
                around.owner.push(self.word(name));
            }
            _ => {}
        }
        for child in children(node) {
            match self.first_directive(child) {
                Some((offset, position)) if is_statement(child) => {
                    let start = if offset == child.start_byte() { position } else { self.position(child) };
                    bodies.push(Body { start, ..around.clone() });
                }
                Some(_) => self.find_bodies(child, &around, depth + 1, bodies),
                None => {}
            }
            if node.kind() != "field_declaration_list" {
                self.bind(child, &mut around.visible);
            }
        }
    }
}

impl Parser<'_> {
    /// `opening` gives the tokens the context that they need, and has one open brace.
    fn outline(&self, tokens: Range<usize>, opening: &str) -> Piece {
        let mut excerpt = Excerpt { text: opening.into(), tokens: Vec::new(), directives: Vec::new() };
        let (mut directive, mut is_in_directive) = (None, false);
        for (token, position) in self.tokens[tokens.clone()].iter().zip(tokens) {
            if token.kind == Kind::Directive || is_in_directive {
                (directive, is_in_directive) = (directive.or(Some(position)), token.kind != Kind::End);
                continue;
            }
            if self.token(position.saturating_sub(1)).span.end != token.span.start {
                excerpt.text.push(' ');
            }
            excerpt.directives.extend(directive.take().map(|first| (excerpt.text.len(), first)));
            excerpt.tokens.push((excerpt.text.len(), position));
            excerpt.text += token.text;
        }
        excerpt.text += " };";
        let (mut parser, mut piece) = (tree_sitter::Parser::new(), Piece::default());
        let tree = parser
            .set_language(&tree_sitter_cpp::LANGUAGE.into())
            .ok()
            .and_then(|()| parser.parse(&excerpt.text, None));
        let outer = tree.as_ref().and_then(|tree| tree.root_node().named_child(0));
        let nodes = outer.map(|outer| outer.child_by_field_name("body").map_or(vec![outer], children));
        for node in nodes.into_iter().flatten() {
            if !is_statement(node) {
                excerpt.declared(node, &mut piece);
            }
            excerpt.find_bodies(node, &Body::default(), 0, &mut piece.bodies);
        }
        piece
    }

    pub fn outline_member(&self, tokens: Range<usize>) -> Piece {
        self.outline(tokens, "struct ompc { ")
    }

    /// Declares what is visible in the body, and gives the variables whose types could be read.
    fn enter_body(&mut self, body: &Body) -> Vec<TypeName> {
        let mut variables = Vec::new();
        for binding in &body.visible {
            match binding {
                Binding::Opaque(feature, word) => self.names.declare(word, Entity::Opaque(*feature, word.clone())),
                Binding::Base(start) => {
                    let class = self.names.add_scope(ScopeKind::Class, "base");
                    self.add_base(class, *start, 0..0);
                    self.names.current = class;
                    self.names.current = self.names.add_scope(ScopeKind::Block, "");
                }
                Binding::Variable(start, words) => {
                    self.rewind(*start);
                    let read = self.type_name().ok().filter(|it| it.declarator.name.as_slice() == words);
                    match read.filter(|it| !matches!(it.specifiers.base, BaseType::Auto)) {
                        Some(variable) => {
                            variables.extend(words.first().map(|word| self.declare(word)).map(|_| variable))
                        }
                        None => words
                            .iter()
                            .for_each(|word| self.names.declare(word, Entity::Opaque(Feature::Unread, word.clone()))),
                    }
                }
            }
        }
        self.rewind(body.start);
        variables
    }

    pub fn outline_statement(&mut self, start: usize, fault: Fault) -> Unparsed {
        let end = self.end_of_piece(start);
        let piece = if fault.name == "limit" { Piece::default() } else { self.outline(start..end, "void ompc() { ") };
        piece.names.iter().for_each(|word| _ = self.declare(word));
        let mut inner = Vec::new();
        for body in piece.bodies.iter().filter(|body| body.start > start) {
            let block = self.nested(|parser| {
                parser.scoped(|parser| {
                    let mut block: Vec<Stmt> = parser.enter_body(body).into_iter().map(local_variable).collect();
                    block.push(parser.statement_or_unparsed());
                    Ok(Stmt { span: block[block.len() - 1].span, kind: StmtKind::Block(block) })
                })
            });
            inner.extend(block);
        }
        self.rewind(end);
        Unparsed { fault, names: piece.names, inner, span: self.span_from(start) }
    }

    pub fn outline_item(&mut self, start: usize, fault: Fault, items: &mut Vec<Item>) {
        let end = self.end_of_piece(start);
        let (piece, current) = (self.outline(start..end, "namespace ompc { "), self.names.current);
        let feature = if self.token(start).text == "template" { Feature::Template } else { Feature::Unread };
        let mut names = Vec::new();
        for word in &piece.names {
            let name = self.names.full_name(current, word);
            if piece.is_function {
                self.names.declare(word, Entity::Functions(vec![name.clone()]));
                names.push(name);
                continue;
            }
            self.names.declare(word, Entity::Opaque(feature, name.clone()));
            let scope = self.names.add_scope(ScopeKind::Class, word);
            let header = start..self.after_angles(start + 1).unwrap_or(start);
            piece.bases.iter().for_each(|&base| self.add_base(scope, base, header.clone()));
            let declare =
                |parser: &mut Self, it: &Name| parser.names.declare(it, Entity::Opaque(Feature::Member, it.clone()));
            self.within(scope, |parser| piece.members.iter().for_each(|member| declare(parser, member)));
            self.names.type_scopes.insert(name, scope);
        }
        self.add_functions(
            &piece,
            start..end,
            Unparsed { fault, names, inner: Vec::new(), span: self.token(start).span },
            items,
        );
    }

    pub fn outline_methods(&mut self, items: &mut Vec<Item>) {
        let after = self.position();
        for (scope, tokens) in std::mem::take(&mut self.methods) {
            let (piece, span) = (self.outline_member(tokens.clone()), self.token(tokens.start).span);
            let fault = Fault::unsupported(span, "a device directive in this member");
            let rest = Unparsed { fault, names: Vec::new(), inner: Vec::new(), span };
            self.within(scope, |parser| parser.add_functions(&piece, tokens, rest, items));
        }
        self.rewind(after);
    }

    /// Adds each body as a function that nothing calls, and the rest as it is.
    fn add_functions(&mut self, piece: &Piece, tokens: Range<usize>, rest: Unparsed, items: &mut Vec<Item>) {
        for body in &piece.bodies {
            let qualifiers = body.owner.split_last().map_or(&[][..], |(_, qualifiers)| qualifiers);
            let home = self.scope_named(qualifiers).unwrap_or(self.names.current);
            let (params, stmt) =
                self.within(home, |parser| parser.scoped(|it| (it.enter_body(body), it.statement_or_unparsed())));
            let (name, span) = (format!("{} ", body.owner.join("::")).into(), stmt.span);
            let derived = vec![Derived::Function { params, variadic: false, prototyped: true }];
            let declarators = vec![Declarator { name: Some(name), derived, span, ..Declarator::default() }];
            let specifiers = Specifiers { storage: StorageClass::Static, ..Specifiers::of(BaseType::Void, span) };
            items.push(Item::Function(Function { declaration: Declaration { specifiers, declarators }, body: stmt }));
        }
        self.rewind(tokens.end);
        items.push(Item::Unparsed(Unparsed { span: self.span_from(tokens.start), ..rest }));
    }

    fn scope_named(&self, words: &[Name]) -> Option<ScopeId> {
        let first = self.names.scope_of(&self.names.find(words.first()?)?)?;
        words[1..].iter().try_fold(first, |scope, word| self.names.scope_of(&self.names.member(scope, word)?))
    }
}

/// A parameter as a declaration of the same type.
fn local_variable(TypeName { specifiers, mut declarator }: TypeName) -> Stmt {
    if let Some(last @ Derived::Array(_)) = declarator.derived.last_mut() {
        *last = Derived::Pointer(Qualifiers::default());
    }
    Stmt {
        span: specifiers.span.to(declarator.span),
        kind: StmtKind::Declaration(Declaration { specifiers, declarators: vec![declarator] }),
    }
}
