//! The text form, which object files also carry for the device link.
//!
//! ```text
//! (kernel "scale"
//!   :locals [(%x ptr) (%n i64) (%i i64)]
//!   :params [%x %n]
//!   :let [($0 (offset %x (mul %i i64:8)))]
//!   :body [(omp (for [(level %i i64:0 i64:1 %n)] :body [(store $0 (mul (load f64 $0) f64:2.0))]))])
//! ```
//!
//! Keyed items come in a fixed order, and are left out when empty or false. `:let` names shared expressions,
//! which are still evaluated wherever they are used. `;` starts a comment.

mod forms;
mod tree;
mod values;

use std::cell::RefCell;
use std::collections::HashMap;

use cranelift_entity::{EntityRef, PrimaryMap};

use crate::*;
use forms::{Fields, Form, expected, push_keyed};
use tree::Node;
use values::plain_name;

/// Deeper expressions are cut into named parts.
const MAX_EXPR_DEPTH: u32 = 24;

struct Writer<'a> {
    module: &'a Module,
    function: Option<&'a Function>,
    named: HashMap<ExprId, usize>,
    labels: RefCell<HashMap<Label, usize>>,
}

#[derive(Default)]
struct Reader {
    functions: HashMap<String, FuncId>,
    globals: HashMap<String, GlobalId>,
    messages: u32,
    body: Names,
}

#[derive(Default)]
struct Names {
    locals: HashMap<String, LocalId>,
    labels: HashMap<String, Label>,
    named: HashMap<String, ExprId>,
    exprs: PrimaryMap<ExprId, Expr>,
}

pub fn print(module: &Module) -> String {
    let print = || {
        let writer = Writer { module, function: None, named: HashMap::new(), labels: RefCell::default() };
        let nodes = (module.globals.values().map(|global| global.write(&writer)))
            .chain(module.messages.values().map(|message| message.write(&writer)))
            .chain(module.functions.values().map(|function| write_function(module, function)))
            .chain(module.directives.iter().map(|directive| directive.write(&writer)));
        let mut text = String::new();
        for node in nodes {
            node.write(0, &mut text);
            text.push('\n');
        }
        text
    };
    with_deep_stack(print).unwrap_or_else(|_| print())
}

/// The expressions that are used twice or lie too deep, each after its operands.
fn named_exprs(function: &Function) -> Vec<ExprId> {
    let mut order = function.exprs_in(function.statements());
    let mut uses: HashMap<ExprId, u32> = HashMap::new();
    let mut count = |expr: &ExprId| *uses.entry(*expr).or_default() += 1;
    walk(function.statements(), &mut |stmt| stmt.exprs().into_iter().for_each(&mut count));
    order.iter().flat_map(|&expr| function.exprs[expr].operands()).for_each(count);
    let mut depths: HashMap<ExprId, u32> = HashMap::new();
    order.retain(|&expr| {
        let operands = function.exprs[expr].operands();
        let depth = operands.iter().filter_map(|operand| depths.get(operand)).max().map_or(1, |depth| depth + 1);
        let named = !operands.is_empty() && (uses[&expr] > 1 || depth > MAX_EXPR_DEPTH);
        depths.insert(expr, if named { 0 } else { depth });
        named
    });
    order
}

fn write_function(module: &Module, function: &Function) -> Node {
    let shared = named_exprs(function);
    let named = shared.iter().enumerate().map(|(number, &expr)| (expr, number)).collect();
    let writer = &Writer { module, function: Some(function), named, labels: RefCell::default() };
    let tag = if function.is_kernel { "kernel" } else { "function" };
    let mut items = vec![Node::atom(tag), function.name.write(writer)];
    if function.source_name != function.name {
        items.extend([Node::atom(":source_name"), function.source_name.write(writer)]);
    }
    push_keyed(&mut items, "at", &function.location, writer);
    let locals = function.locals.iter().map(|(id, local)| {
        let shape = if let Shape::Scalar(ty) = local.shape { ty.write(writer) } else { local.shape.write(writer) };
        let odd_name = (plain_name(&local.name) != local.name).then(|| local.name.write(writer));
        Node::Form([id.write(writer), shape].into_iter().chain(odd_name).collect())
    });
    items.extend([Node::atom(":locals"), Node::List(locals.collect())]);
    push_keyed(&mut items, "params", &function.params, writer);
    push_keyed(&mut items, "result", &function.result, writer);
    if !shared.is_empty() {
        let lets = shared.iter().map(|&expr| Node::Form(vec![expr.write(writer), function.exprs[expr].write(writer)]));
        items.extend([Node::atom(":let"), Node::List(lets.collect())]);
    }
    push_keyed(&mut items, "body", &function.body, writer);
    Node::Form(items)
}

/// Checks spelling and names. [`verify`] checks the rest.
pub fn parse(text: &str) -> Result<Module, String> {
    with_deep_stack(|| read_module(&tree::read(text)?))?
}

fn read_module(nodes: &[Node]) -> Result<Module, String> {
    let reader = &mut Reader::default();
    for node in nodes {
        let mut fields = Fields::of(node)?;
        let (function, global) = (FuncId::new(reader.functions.len()), GlobalId::new(reader.globals.len()));
        let repeated = match fields.tag {
            "function" | "kernel" => {
                fields.next(reader).map(|name| reader.functions.insert(name, function).is_some())?
            }
            "global" => fields.next(reader).map(|name| reader.globals.insert(name, global).is_some())?,
            tag => {
                reader.messages += u32::from(tag == "message");
                false
            }
        };
        if repeated {
            return expected("a new name", node);
        }
    }
    let mut module = Module::default();
    for node in nodes {
        let fields = Fields::of(node)?;
        match fields.tag {
            "function" | "kernel" => _ = module.functions.push(read_function(fields, reader)?),
            "global" => _ = module.globals.push(Global::read(node, reader)?),
            "message" => _ = module.messages.push(Message::read(node, reader)?),
            _ => module.directives.push(Directive::read(node, reader)?),
        }
    }
    Ok(module)
}

fn definitions<'a>(fields: &mut Fields<'a>, key: &str) -> Result<Vec<Fields<'a>>, String> {
    if !fields.has(key) {
        return Ok(Vec::new());
    }
    match fields.node()? {
        Node::List(items) => items.iter().map(Fields::of).collect(),
        node => expected("a list", node),
    }
}

fn read_function(mut fields: Fields, reader: &mut Reader) -> Result<Function, String> {
    let name: String = fields.next(reader)?;
    let source_name = fields.keyed::<Option<String>>("source_name", reader)?.unwrap_or_else(|| name.clone());
    let mut function = Function::new(name, source_name, fields.keyed("at", reader)?);
    function.is_kernel = fields.tag == "kernel";
    for mut local in definitions(&mut fields, "locals")? {
        let shape = local.node()?;
        let shape = Type::read(shape, reader).map(Shape::Scalar).or_else(|_| Shape::read(shape, reader))?;
        let shown = plain_name(local.tag.trim_start_matches('%').split('.').next().unwrap_or(""));
        let name = if local.rest.is_empty() { shown.into() } else { local.next(reader)? };
        reader.body.locals.insert(local.tag.into(), function.locals.push(local.end(Local { name, shape })?));
    }
    function.params = fields.keyed("params", reader)?;
    function.result = fields.keyed("result", reader)?;
    for mut definition in definitions(&mut fields, "let")? {
        let expr = definition.next(reader)?;
        reader.body.named.insert(definition.tag.into(), definition.end(expr)?);
    }
    function.body = fields.keyed("body", reader).map_err(|error| format!("in `{}`: {error}", function.name))?;
    let names = std::mem::take(&mut reader.body);
    function.exprs = names.exprs;
    function.labels = names.labels.iter().map(|_| ()).collect();
    fields.end(function)
}
