//! How each IR type is spelt. One description serves both printing and parsing.

use super::tree::Node;
use super::{Reader, Writer};
use crate::*;

pub trait Form: Sized {
    fn write(&self, writer: &Writer) -> Node;
    fn read(node: &Node, reader: &mut Reader) -> Result<Self, String>;
}

pub fn expected<T>(what: &str, node: &Node) -> Result<T, String> {
    Err(format!("expected {what}, found {}", node.excerpt()))
}

/// The items of `(tag positional... :key value...)`. A bare atom is a tag with no items.
pub struct Fields<'a> {
    pub tag: &'a str,
    pub rest: &'a [Node],
}

impl<'a> Fields<'a> {
    pub fn of(node: &'a Node) -> Result<Fields<'a>, String> {
        match node {
            Node::Atom(tag) => Ok(Fields { tag, rest: &[] }),
            Node::Form(items) if let [Node::Atom(tag), rest @ ..] = &items[..] => Ok(Fields { tag, rest }),
            _ => expected("a tag", node),
        }
    }

    pub fn node(&mut self) -> Result<&'a Node, String> {
        self.rest.split_off_first().ok_or_else(|| format!("`{}` has too few items", self.tag))
    }

    pub fn next<T: Form>(&mut self, reader: &mut Reader) -> Result<T, String> {
        T::read(self.node()?, reader)
    }

    pub fn has(&mut self, key: &str) -> bool {
        self.rest.first().and_then(Node::key) == Some(key) && self.rest.split_off_first().is_some()
    }

    pub fn keyed<T: Form + Default>(&mut self, key: &str, reader: &mut Reader) -> Result<T, String> {
        if self.has(key) { self.next(reader) } else { Ok(T::default()) }
    }

    pub fn end<T>(&self, value: T) -> Result<T, String> {
        self.rest.first().map_or(Ok(value), |extra| expected(&format!("the end of `{}`", self.tag), extra))
    }
}

pub fn push_keyed<T: Form + Default + PartialEq>(items: &mut Vec<Node>, key: &str, value: &T, writer: &Writer) {
    if *value != T::default() {
        items.extend([Node::atom(format!(":{key}")), value.write(writer)]);
    }
}

/// Each line is a tag, a pattern that is also a constructor, its positional fields, and its keyed fields.
macro_rules! forms {
    ($($type:ty { $($tag:literal [$($shape:tt)*] $($field:ident)* $(: $($key:ident)*)?,)* })*) => {$(
        impl Form for $type {
            fn write(&self, _writer: &Writer) -> Node {
                let mut items = Vec::new();
                match self {$(
                    $($shape)* => {
                        items.extend([Node::atom($tag) $(, $field.write(_writer))*]);
                        $($(push_keyed(&mut items, stringify!($key), $key, _writer);)*)?
                    }
                )*}
                if items.len() == 1 { items.remove(0) } else { Node::Form(items) }
            }

            fn read(node: &Node, _reader: &mut Reader) -> Result<Self, String> {
                let fields = &mut Fields::of(node)?;
                match fields.tag {
                    $($tag => {
                        $(let $field = fields.next(_reader)?;)*
                        $($(let $key = fields.keyed(stringify!($key), _reader)?;)*)?
                        fields.end($($shape)*)
                    })*
                    _ => expected(stringify!($type), node),
                }
            }
        }
    )*};
}

macro_rules! words {
    ($($type:ident { $($variant:ident $word:literal)* })*) => {
        forms! { $($type { $($word [$type::$variant],)* })* }
    };
}

words! {
    Type { Bool "bool" I8 "i8" I16 "i16" I32 "i32" I64 "i64" F32 "f32" F64 "f64" Ptr "ptr" }
    UnaryOp { Neg "neg" Not "not" CountOnes "count_ones" LeadingZeros "leading_zeros" TrailingZeros "trailing_zeros" }
    BinaryOp {
        Add "add" Sub "sub" Mul "mul" AddExact "add_exact" SubExact "sub_exact" MulExact "mul_exact"
        Div "div" Rem "rem" DivUnsigned "udiv" RemUnsigned "urem" And "and" Or "or" Xor "xor"
        Shl "shl" Shr "shr" ShrUnsigned "ushr" Min "min" Max "max" MinUnsigned "umin" MaxUnsigned "umax"
    }
    CompareOp { Eq "eq" Ne "ne" Lt "lt" Le "le" LtUnsigned "ult" LeUnsigned "ule" }
    CastOp { Signed "signed" Unsigned "unsigned" Bits "bits" }
    Query {
        ThreadNum "thread_num" NumThreads "num_threads" MaxThreads "max_threads" ThreadLimit "thread_limit"
        TeamNum "team_num" NumTeams "num_teams" NumProcs "num_procs" Level "level" ActiveLevel "active_level"
        IsInitialDevice "is_initial_device" DeviceNum "device_num" NumDevices "num_devices" DeviceKind "device_kind"
    }
    Service {
        Malloc "malloc" Free "free" Lock "lock" TryLock "try_lock" Unlock "unlock" WallTime "wall_time"
        SetNumThreads "set_num_threads" UsableSize "usable_size" Broadcast "broadcast" NoteWrite "note_write"
        Claim "claim"
    }
    AtomicOp {
        Load "load" Store "store" Swap "swap" CompareSwap "compare_swap" Add "add" And "and" Or "or" Xor "xor"
        Min "min" Max "max" MinUnsigned "umin" MaxUnsigned "umax"
    }
    Schedule { Auto "auto" Static "static" Dynamic "dynamic" Guided "guided" }
    ReduceScope { Threads "threads" Teams "teams" TeamsAndThreads "teams_and_threads" }
    Control { Wait "wait" Init "init" Shutdown "shutdown" Set "set" }
    AccRule { Zero "zero" NoCreate "no_create" Attach "attach" Pointee "pointee" }
    MapKind {
        Alloc "alloc" To "to" From "from" ToFrom "tofrom" Release "release" Delete "delete" FirstPrivate "firstprivate"
    }
}

forms! {
    Stmt {
        "set" [Stmt::Set(local, value)] local value,
        "store" [Stmt::Store { address, value }] address value,
        "copy" [Stmt::Copy { to, from, size, align, may_overlap }] to from size align: may_overlap,
        "fill" [Stmt::Fill { to, byte, size, align }] to byte size align,
        "call" [Stmt::Call { result, callee, args, location: at }] callee args: result at,
        "if" [Stmt::If { condition, then, otherwise }] condition then: otherwise,
        "loop" [Stmt::Loop(body)] body,
        "label" [Stmt::Label(label)] label,
        "goto" [Stmt::Goto(label)] label,
        "switch" [Stmt::Switch { value, cases, default }] value cases default,
        "return" [Stmt::Return(value)]: value,
        "allocate" [Stmt::Allocate { result, size, location: at }] result size: at,
        "scope" [Stmt::Scope(body)] body,
        "atomic" [Stmt::Atomic(Atomic { op, ty, address, operands, result, ordered })]
            op ty address operands: result ordered,
        "fence" [Stmt::Fence],
        "line" [Stmt::Line(at)]: at,
        "report" [Stmt::Report { message, items }] message items,
        "omp" [Stmt::Construct(construct, at)] construct: at,
    }
    Callee {
        "direct" [Callee::Direct(function)] function,
        "indirect" [Callee::Indirect(pointer)] pointer,
        "service" [Callee::Service(service)] service,
    }
    Item {
        "word" [Item::Word(word)] word,
        "bytes" [Item::Bytes(address, size)] address size,
    }
    Construct {
        "teams" [Construct::Teams(Teams { num_teams, thread_limit, body })]: num_teams thread_limit body,
        "parallel" [Construct::Parallel(Parallel { num_threads, condition, locals, body })]:
            num_threads condition locals body,
        "for" [Construct::Loop(SharedLoop {
            nest, distribute, workshare, simd, accumulators, iteration, body, after_last
        })] nest: distribute workshare simd accumulators iteration body after_last,
        "reduce" [Construct::Reduce(Reduce { scope, items })] scope items,
        "barrier" [Construct::Barrier],
        "masked" [Construct::Masked { thread, body }] thread body,
        "critical" [Construct::Critical { name, body }] name body,
        "ordered" [Construct::Ordered(body)] body,
    }
    LoopLevel { "level" [LoopLevel { variable, signed, start, step, trip_count }] variable start step trip_count: signed, }
    Distribute { "teams" [Distribute { chunk, in_blocks, on_demand, shrinking, claimed }]:
        chunk in_blocks on_demand shrinking claimed, }
    Workshare { "threads" [Workshare { schedule, chunk, ordered }] schedule: chunk ordered, }
    Simd { "lanes" [Simd { safelen }]: safelen, }
    Reduction { "item" [Reduction { private, original, count, combiner, axes }] private original count combiner: axes, }
    Axis { "axis" [Axis { extent, stride }] extent stride, }
    Combiner {
        "operator" [Combiner::Operator(op, ty)] op ty,
        "function" [Combiner::Function { function, size, align }] function size align,
    }
    Shape {
        "scalar" [Shape::Scalar(ty)] ty,
        "bytes" [Shape::Bytes { size, align }] size align,
    }
    Global { "global" [Global { name, source_name, size, align, storage }] name size align storage: source_name, }
    Storage {
        "constant" [Storage::Constant(bytes)] bytes,
        "device" [Storage::Device { init, host, declared }] init: host declared,
        "link" [Storage::Link { host }] host,
        "external" [Storage::External],
    }
    Initializer {
        "data" [Initializer::Data { bytes, relocations }]: bytes relocations,
        "host_value" [Initializer::HostValue],
    }
    Relocation { "at" [Relocation { offset, target }] offset target, }
    RelocationTarget {
        "global" [RelocationTarget::Global { global, addend }] global: addend,
        "function" [RelocationTarget::Function(function)] function,
    }
    Message { "message" [Message { kind, location: at }] kind: at, }
    MessageKind {
        "printf" [MessageKind::Printf],
        "callback" [MessageKind::Callback(symbol)] symbol,
        "failure" [MessageKind::Failure(text)] text,
        "exit" [MessageKind::Exit],
    }
    Directive {
        "directive" [Directive { name, kind, inputs, device, condition, nowait, depends, chained, written, maps, args, openacc, location: at }]
            name kind: inputs device condition nowait depends chained written maps args openacc at,
    }
    AccClauses {
        "openacc" [AccClauses { queue, waits, waits_for_all, device_number, device_types, scalars }]
            : queue waits waits_for_all device_number device_types scalars,
    }
    PresentScalar { "scalar" [PresentScalar { arg, host, size }] arg host size, }
    DirectiveKind {
        "target" [DirectiveKind::Target(kernel)] kernel,
        "data" [DirectiveKind::Data],
        "enter_data" [DirectiveKind::EnterData],
        "exit_data" [DirectiveKind::ExitData],
        "update" [DirectiveKind::Update],
        "control" [DirectiveKind::Control(control)] control,
        "mapper" [DirectiveKind::Mapper],
    }
    Operand {
        "const" [Operand::Const(value)] value,
        "input" [Operand::Input(index)] index,
        "symbol" [Operand::Symbol(symbol)] symbol,
    }
    Arg {
        "value" [Arg::Value(value)] value,
        "address" [Arg::Address { host, map }] host: map,
    }
    Map {
        "map" [Map {
            item, kind, always, present, implicit, group, begin, element_size, dimensions, base, attach, elements,
            finalize, rule, location: at
        }] kind item begin element_size base: dimensions always present finalize rule implicit group attach elements at,
    }
    Dimension { "dimension" [Dimension { count, stride }] count stride, }
    Attach { "pointer" [Attach { address, size }] address size, }
    ElementMaps {
        "mapper" [ElementMaps::Mapper(function)] function,
        "owned" [ElementMaps::Owned(parts)] parts,
    }
    OwnedPart { "part" [OwnedPart { name, offset, rank, element_size, parts }] name offset rank element_size: parts, }
}

macro_rules! literals {
    ($($type:ty)*) => {$(
        impl Form for $type {
            fn write(&self, _: &Writer) -> Node {
                Node::atom(self)
            }

            fn read(node: &Node, _: &mut Reader) -> Result<Self, String> {
                match node {
                    Node::Atom(atom) if let Ok(value) = atom.parse() => Ok(value),
                    _ => expected(stringify!($type), node),
                }
            }
        }
    )*};
}

literals!(bool u32 u64 i64);

impl Form for Vec<u8> {
    fn write(&self, _: &Writer) -> Node {
        Node::Quoted(self.clone())
    }

    fn read(node: &Node, _: &mut Reader) -> Result<Self, String> {
        if let Node::Quoted(bytes) = node { Ok(bytes.clone()) } else { expected("a string", node) }
    }
}

impl Form for String {
    fn write(&self, _: &Writer) -> Node {
        Node::Quoted(self.clone().into())
    }

    fn read(node: &Node, reader: &mut Reader) -> Result<Self, String> {
        String::from_utf8(Form::read(node, reader)?).or_else(|_| expected("UTF-8", node))
    }
}

impl Form for Location {
    fn write(&self, writer: &Writer) -> Node {
        format!("{self}:{}", self.column).write(writer)
    }

    fn read(node: &Node, reader: &mut Reader) -> Result<Self, String> {
        let text = String::read(node, reader)?;
        let mut parts = text.rsplitn(3, ':');
        match (parts.next().map(str::parse), parts.next().map(str::parse), parts.next()) {
            (Some(Ok(column)), Some(Ok(line)), Some(file)) => Ok(Location { file: file.into(), line, column }),
            _ => expected("file:line:column", node),
        }
    }
}

/// Options are only ever keyed, so `None` is never spelt.
impl<T: Form> Form for Option<T> {
    fn write(&self, writer: &Writer) -> Node {
        self.as_ref().map_or(Node::List(Vec::new()), |value| value.write(writer))
    }

    fn read(node: &Node, reader: &mut Reader) -> Result<Self, String> {
        T::read(node, reader).map(Some)
    }
}

impl<T: Form> Form for Box<T> {
    fn write(&self, writer: &Writer) -> Node {
        T::write(self, writer)
    }

    fn read(node: &Node, reader: &mut Reader) -> Result<Self, String> {
        T::read(node, reader).map(Box::new)
    }
}

impl<T: Form> Form for Vec<T> {
    fn write(&self, writer: &Writer) -> Node {
        Node::List(self.iter().map(|item| item.write(writer)).collect())
    }

    fn read(node: &Node, reader: &mut Reader) -> Result<Self, String> {
        let Node::List(items) = node else { return expected("a list", node) };
        items.iter().map(|item| T::read(item, reader)).collect()
    }
}

impl Form for (u64, Label) {
    fn write(&self, writer: &Writer) -> Node {
        Node::Form(vec![Node::atom("case"), self.0.write(writer), self.1.write(writer)])
    }

    fn read(node: &Node, reader: &mut Reader) -> Result<Self, String> {
        let mut fields = Fields::of(node)?;
        let case = (fields.next(reader)?, fields.next(reader)?);
        if fields.tag == "case" { fields.end(case) } else { expected("a case", node) }
    }
}
