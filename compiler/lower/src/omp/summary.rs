//! Directives, as the map checks see them.

use std::collections::BTreeSet;

use ompc_ir::MapKind;
use ompc_parse::directive::{ClauseKind, Directive, Leaf};
use ompc_source::{SourceText, Span};
use ompc_summary::*;

use super::map_kind;
use super::openacc::takes_device_scalars;

/// Real code has far fewer expressions than this for each byte, but some nests are walked twice at each level.
const STEPS_PER_BYTE: usize = 20;

/// A summary under construction.
#[derive(Default)]
pub struct Sketch {
    pub summary: Summary,
    /// The variables that the code since the last device directive names, and those that it declares.
    pub named: BTreeSet<VariableId>,
    pub declared: BTreeSet<VariableId>,
    pub has_directives: bool,
    pub has_gotos: bool,
    pub has_mappers: bool,
    callees: BTreeSet<String>,
    scopes: ScopeId,
    steps_left: usize,
}

impl Sketch {
    pub fn new(source: &SourceText, has_mappers: bool) -> Sketch {
        Sketch { has_mappers, steps_left: STEPS_PER_BYTE * (source.text().len() + 10_000), ..Sketch::default() }
    }

    /// Counts an expression, and says whether it is one too many.
    pub fn is_exhausted(&mut self) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        self.steps_left == 0
    }

    /// One that was cut short would mislead the checks, so they get nothing to follow.
    pub fn finish(self) -> Summary {
        if self.steps_left == 0 { Summary::default() } else { self.summary }
    }

    pub fn add(&mut self, variable: Variable) -> VariableId {
        self.summary.variables.push(variable);
        self.summary.variables.len() - 1
    }

    pub fn whole(&mut self, id: VariableId, span: Span) -> Access {
        self.named.insert(id);
        self.summary.variables[id].whole(id, span)
    }

    pub fn callee(&mut self, key: String) -> Callee {
        self.callees.insert(key.clone());
        Callee::Linked(key)
    }

    pub fn new_scope(&mut self) -> ScopeId {
        self.scopes += 1;
        self.scopes
    }

    pub fn finish_procedure(
        &mut self,
        key: String,
        is_main: bool,
        parameters: Vec<VariableId>,
        result: Option<VariableId>,
        body: Block,
    ) {
        let (has_directives, has_gotos) =
            (std::mem::take(&mut self.has_directives), std::mem::take(&mut self.has_gotos));
        let callees = std::mem::take(&mut self.callees).into_iter().collect();
        self.summary.procedures.push(Procedure {
            key,
            is_main,
            parameters,
            result,
            has_directives,
            has_gotos,
            callees,
            body,
        });
        self.named.clear();
        self.declared.clear();
    }
}

/// A language, as the summary of a directive needs it.
pub trait Summariser<'a> {
    type Expr: 'a;
    type Body: Copy;

    fn sketch(&mut self) -> &mut Sketch;
    fn value(&mut self, expr: &'a Self::Expr) -> Expr;
    /// What a list item names, each with its text: several for a common block.
    fn items(&mut self, item: &'a Self::Expr) -> Vec<(Access, String)>;
    fn body(&mut self, body: Self::Body) -> Block;
}

pub fn summarise_directive<'a, S: Summariser<'a>>(
    s: &mut S,
    directive: &'a Directive<S::Expr>,
    body: Option<S::Body>,
) -> Block {
    if !directive.is_device_directive() {
        let body = body.map_or(Vec::new(), |body| s.body(body));
        return construct(s, directive, body);
    }
    let kind = match directive.first() {
        Leaf::AccWait => return vec![Stmt::Wait],
        Leaf::AccInit | Leaf::AccShutdown | Leaf::AccSet => return change_of_device(directive),
        Leaf::Target => DeviceKind::Region,
        Leaf::TargetData => DeviceKind::Data,
        Leaf::EnterData => DeviceKind::Enter,
        Leaf::ExitData => DeviceKind::Exit,
        _ => DeviceKind::Update,
    };
    s.sketch().has_directives = true;
    // A queue that is not known may be `acc_async_sync`.
    let is_queue = |queue: Expr| matches!(queue, Expr::Integer(0..));
    let is_queued = directive
        .find(ClauseKind::Async)
        .is_some_and(|it| it.value.as_ref().is_none_or(|queue| is_queue(s.value(queue))));
    let mut condition = directive.condition(directive.first()).map(|condition| s.value(condition));
    if let Some(clause) = directive.find(ClauseKind::AccSelf) {
        let stays = clause.value.as_ref().map_or(Expr::Integer(1), |stays| s.value(stays));
        condition = Some(Expr::Choice(Box::new([stays, Expr::Integer(0), condition.unwrap_or(Expr::Integer(1))])));
    }
    let mut device = Device {
        kind,
        is_openacc: directive.acc.is_some(),
        items: explicit_items(s, directive, kind),
        captures: Vec::new(),
        device: directive.value(ClauseKind::Device).map(|number| s.value(number)),
        condition,
        is_deferred: directive.find(ClauseKind::Nowait).is_some() || is_queued && kind != DeviceKind::Data,
        has_dependences: directive.find(ClauseKind::Depend).is_some() || directive.acc.is_some(),
        body: Vec::new(),
        span: directive.span,
    };
    let outer = std::mem::take(&mut s.sketch().named);
    s.sketch().declared.clear();
    device.body = body.map_or(Vec::new(), |body| s.body(body));
    device.body.extend((device.is_openacc && kind == DeviceKind::Data).then_some(Stmt::Wait));
    if kind == DeviceKind::Region {
        let body = construct(s, directive, std::mem::take(&mut device.body));
        capture(s, directive, &mut device);
        s.sketch().summary.regions.push(device.clone());
        device.body = body;
    }
    let viewed = roots(s, directive, &[ClauseKind::UseDevicePtr, ClauseKind::UseDeviceAddr]);
    device.captures.extend(viewed.into_iter().map(|variable| (variable, Capture::OnDevice)));
    s.sketch().named.extend(outer);
    vec![Stmt::Device(Box::new(device))]
}

fn change_of_device<E>(directive: &Directive<E>) -> Block {
    let may_change = directive.find(ClauseKind::DeviceNum).or(directive.find(ClauseKind::AccDeviceType)).is_some();
    let call = Call {
        callee: Callee::Library,
        name: "acc_set_device_num".into(),
        arguments: Vec::new(),
        span: directive.span,
    };
    may_change.then(|| Stmt::Evaluate(Expr::Call(Box::new(call)))).into_iter().collect()
}

fn listed<'a, S: Summariser<'a>>(
    s: &mut S,
    directive: &'a Directive<S::Expr>,
    kinds: &[ClauseKind],
) -> Vec<(Access, String)> {
    kinds.iter().flat_map(|&kind| directive.items(kind)).flat_map(|item| s.items(item)).collect()
}

fn roots<'a, S: Summariser<'a>>(s: &mut S, directive: &'a Directive<S::Expr>, kinds: &[ClauseKind]) -> Vec<VariableId> {
    listed(s, directive, kinds).iter().filter_map(|(access, _)| access.place.root()).collect()
}

fn implicit_item(access: Access, text: String, kind: MapKind, has_mappers: bool) -> Item {
    let is_opaque = has_mappers && access.class == Class::Aggregate;
    Item { access, text, kind, always: false, present: false, position: None, is_deep: true, is_opaque }
}

fn explicit_items<'a, S: Summariser<'a>>(s: &mut S, directive: &'a Directive<S::Expr>, on: DeviceKind) -> Vec<Item> {
    let clauses = directive
        .clauses
        .iter()
        .filter(|clause| matches!(clause.kind, ClauseKind::Map | ClauseKind::To | ClauseKind::From));
    let mut items = Vec::new();
    for (position, (clause, item)) in
        clauses.flat_map(|clause| clause.items.iter().map(move |item| (clause, item))).enumerate()
    {
        let kind = match (clause.kind, map_kind(clause).ok().flatten(), on) {
            (_, Some(kind), _) => kind,
            (ClauseKind::To, ..) | (.., DeviceKind::Enter) => MapKind::To,
            (ClauseKind::From, ..) | (.., DeviceKind::Exit) => MapKind::From,
            _ => MapKind::ToFrom,
        };
        for (access, text) in s.items(item) {
            let is_bare_pointer = directive.acc.is_some() && access.class == Class::Pointer;
            let is_unfollowed = ["zero", "no_create", "attach", "detach"].iter().any(|word| clause.says(word))
                || kind == MapKind::FirstPrivate
                || directive.acc.is_some() && clause.says("delete")
                || matches!(on, DeviceKind::Update) && directive.acc.is_some() && !clause.says("present")
                || is_bare_pointer && (kind == MapKind::Release || clause.says("present"))
                || directive.acc.is_some() && text.contains("][");
            let item = implicit_item(access, text, kind, s.sketch().has_mappers);
            items.push(Item {
                is_opaque: item.is_opaque || is_unfollowed,
                is_deep: directive.acc.is_none(),
                always: clause.says("always"),
                present: clause.says("present"),
                position: Some(position).filter(|_| !clause.says("implicit")),
                ..item
            });
        }
    }
    items
}

/// Decides how each variable from outside gets into a region.
fn capture<'a, S: Summariser<'a>>(s: &mut S, directive: &'a Directive<S::Expr>, device: &mut Device) {
    use ClauseKind::{
        Defaultmap, Firstprivate, HasDeviceAddr, InReduction, IsDevicePtr, Lastprivate, Linear, Private, Reduction,
    };
    let used = s.sketch().named.clone();
    for (access, text) in listed(s, directive, &[Reduction, InReduction, Lastprivate, Linear]) {
        if !device.items.iter().any(|item| item.access.place.root() == access.place.root()) {
            device.items.push(implicit_item(access, text, MapKind::ToFrom, false));
        }
    }
    let by_clause = [
        (roots(s, directive, &[IsDevicePtr, HasDeviceAddr]), Capture::OnDevice),
        (roots(s, directive, &[Firstprivate]), Capture::FirstPrivate),
        (roots(s, directive, &[Private]), Capture::Private),
    ];
    let sketch = s.sketch();
    for id in used.into_iter().filter(|id| !sketch.declared.contains(id)) {
        let variable = &sketch.summary.variables[id];
        let own: Vec<&Item> = device.items.iter().filter(|item| item.access.place.root() == Some(id)).collect();
        let is_pointer = variable.kind == Kind::Plain(Class::Pointer) && variable.rank() == 0;
        let is_mapped = own.iter().any(|item| !is_pointer || matches!(item.access.place, Place::Variable(_)));
        if is_mapped {
            continue;
        }
        if let Some((_, capture)) = by_clause.iter().find(|(variables, _)| variables.contains(&id)) {
            device.captures.push((id, *capture));
            continue;
        }
        let category = match variable.kind {
            _ if is_pointer => "pointer",
            Kind::Plain(Class::Integer | Class::Number) if variable.rank() == 0 => "scalar",
            Kind::Plain(_) => "aggregate",
            Kind::Allocatable(_) => "allocatable",
            Kind::Associated(_) => "pointer",
        };
        let applies = |words: &&[&str]| words.get(1).is_none_or(|&named| named == category || named == "all");
        let (current, defaults): (Vec<_>, Vec<_>) = directive.all(Defaultmap).partition(|it| takes_device_scalars(it));
        let default = defaults.into_iter().map(|clause| &clause.words[..]).find(applies).and_then(<[_]>::first);
        let kind = match default.copied().filter(|_| own.is_empty()) {
            _ if variable.is_resident && own.is_empty() => Ok(MapKind::ToFrom),
            Some("firstprivate") => Err(Capture::FirstPrivate),
            Some("alloc" | "present") => Ok(MapKind::Alloc),
            Some("to") => Ok(MapKind::To),
            Some("from") => Ok(MapKind::From),
            Some("tofrom") => Ok(MapKind::ToFrom),
            _ if category == "scalar" && !current.is_empty() => Ok(MapKind::To),
            _ if is_pointer || category == "scalar" => Err(Capture::Implicit),
            _ => Ok(MapKind::ToFrom),
        };
        match kind {
            Ok(kind) => device.items.push(implicit_item(
                variable.whole(id, directive.span),
                variable.name.clone(),
                kind,
                sketch.has_mappers,
            )),
            Err(capture) => device.captures.push((id, capture)),
        }
    }
}

/// Wraps `body` in what the directive's leaves after any `target` do to it.
fn construct<'a, S: Summariser<'a>>(s: &mut S, directive: &'a Directive<S::Expr>, mut body: Block) -> Block {
    use ClauseKind::*;
    let has = |leaves: &[Leaf]| leaves.iter().any(|&leaf| directive.has(leaf));
    if directive.leaves == [Leaf::Target] {
        return body;
    }
    let mut is_one = |kind| directive.value(kind).is_some_and(|count| matches!(s.value(count), Expr::Integer(1)));
    let (forks_teams, forks_threads) =
        (has(&[Leaf::Teams]) && !is_one(NumTeams), has(&[Leaf::Parallel]) && !is_one(NumThreads));
    let share = |level, takes_reduction| Sharing { level, takes_reduction, span: directive.span };
    let sharing = if has(&[Leaf::Distribute]) {
        Some(share(Some(if has(&[Leaf::For]) { Level::Threads } else { Level::Teams }), has(&[Leaf::Teams])))
    } else if has(&[Leaf::For]) {
        Some(share(Some(Level::Threads), true))
    } else {
        let binds_thread = directive.find(Bind).is_some_and(|clause| clause.says("thread"));
        (has(&[Leaf::Loop]) && !binds_thread).then(|| share(None, has(&[Leaf::Teams, Leaf::Parallel])))
    };
    if let Some(sharing) = sharing {
        body = vec![Stmt::Share(sharing, body)];
    }
    if has(&[Leaf::Atomic, Leaf::Critical, Leaf::Ordered]) {
        body = vec![Stmt::Exclusive(body)];
    }
    // A region's own captures have made the copies that a combined construct's `firstprivate` starts from.
    let fresh = roots(s, directive, &[Private, Lastprivate, Reduction, InReduction]).into_iter().map(|id| (id, false));
    let mut private: Vec<_> =
        fresh.chain(roots(s, directive, &[Firstprivate, Linear]).into_iter().map(|id| (id, true))).collect();
    if directive.find(Default).is_some_and(|clause| clause.says("private") || clause.says("firstprivate")) {
        let shared = roots(s, directive, &[Shared]);
        let others =
            s.sketch().named.iter().filter(|&id| !shared.contains(id) && !private.iter().any(|(own, _)| own == id));
        private.extend(others.map(|&id| (id, false)).collect::<Vec<_>>());
    }
    if !private.is_empty() {
        body = vec![Stmt::Private(private, body)];
    }
    for (forks, level) in [(forks_threads, Level::Threads), (forks_teams, Level::Teams)] {
        if forks {
            body = vec![Stmt::Fork(level, body)];
        }
    }
    for clause in directive.all(Reduction) {
        let operator = match clause.identifier.as_deref() {
            Some("+" | "-") => Operator::Add,
            Some("*") => Operator::Multiply,
            Some("min") => Operator::Min,
            Some("max") => Operator::Max,
            _ => Operator::Other(""),
        };
        for (access, _) in clause.items.iter().flat_map(|item| s.items(item)) {
            body.push(Stmt::Evaluate(access.clone().assign(access.load().with(operator, Expr::UNKNOWN))));
        }
    }
    let written = listed(s, directive, &[Lastprivate, Linear, InReduction]);
    body.extend(written.into_iter().map(|(access, _)| Stmt::Evaluate(access.assign(Expr::UNKNOWN))));
    if directive.find(Depend).is_some() {
        body.insert(0, Stmt::Wait);
    }
    let ends_in_barrier =
        has(&[Leaf::For, Leaf::Single, Leaf::Sections, Leaf::Workshare]) && directive.find(Nowait).is_none();
    if ends_in_barrier || has(&[Leaf::Parallel, Leaf::Barrier, Leaf::Taskwait, Leaf::Taskgroup, Leaf::Taskloop]) {
        body.push(Stmt::Wait);
    }
    body
}
