//! The device directives of host code: `target` and the data directives.

use ompc_ir::{self as ir, Control, DirectiveKind, MapKind, Operand};
use ompc_parse::directive::{Clause, ClauseKind, Directive, Leaf};
use ompc_source::{Fault, Span};

use super::construct::lower_region;
use super::repeat::iterated;
use super::{Capture, Context, Frontend, MapItem, Site, openacc};
use crate::Result;
use crate::build::Builder;
use crate::plan::{HostMapper, HostValue};

/// Adds the directive, and its kernel if it has one, to the unit. `span` covers the whole construct.
pub fn lower_device_directive<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    directive: &'a Directive<F::Expr>,
    body: Option<F::Body>,
    span: Span,
) -> Result<()> {
    directive.check()?;
    let cx = f.cx();
    let (name, location) = (cx.unit.unique_symbol(&cx.owner, directive.span), cx.locate(directive.span));
    let kind = match directive.first() {
        Leaf::EnterData => DirectiveKind::EnterData,
        Leaf::ExitData => DirectiveKind::ExitData,
        Leaf::Update => DirectiveKind::Update,
        Leaf::AccWait => DirectiveKind::Control(Control::Wait),
        Leaf::AccInit => DirectiveKind::Control(Control::Init),
        Leaf::AccShutdown => DirectiveKind::Control(Control::Shutdown),
        Leaf::AccSet => DirectiveKind::Control(Control::Set),
        _ => DirectiveKind::Data,
    };
    cx.site = Some(Site::new(format!("{name}_host"), kind, directive.span, span, location));
    let result = clauses(f, directive).and_then(|()| match body {
        Some(body) if directive.has(Leaf::Target) => kernel(f, directive, body, name),
        _ => Ok(()),
    });
    finish(f.cx(), result)
}

/// Adds a `declare mapper`, whose variable is in scope.
pub fn lower_mapper<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    directive: &'a Directive<F::Expr>,
    mapper: HostMapper,
) -> Result<()> {
    let (cx, span) = (f.cx(), directive.span);
    let mut site = Site::new(cx.unit.unique_symbol("mapper", span), DirectiveKind::Mapper, span, span, cx.locate(span));
    site.host.mapper = Some(mapper);
    cx.site = Some(site);
    let result = directive.clauses.iter().try_for_each(|clause| map_clause(f, clause, true));
    finish(f.cx(), result)
}

fn finish(cx: &mut Context, result: Result<()>) -> Result<()> {
    cx.b = Builder::scratch();
    cx.nesting.clear();
    if let Some(Site { mut host, directive, .. }) = cx.site.take().filter(|_| result.is_ok()) {
        host.directive = cx.unit.module.directives.len();
        cx.unit.module.directives.push(directive);
        cx.unit.plan.sites.push(host);
    }
    result
}

fn kernel<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    directive: &'a Directive<F::Expr>,
    body: F::Body,
    name: String,
) -> Result<()> {
    let cx = f.cx();
    let function = ir::Function::new(name, cx.owner.to_string(), cx.locate(directive.span));
    let b = Builder::new(ir::Function { is_kernel: true, ..function });
    cx.b = b.clone();
    cx.site(directive.span)?.kernel = b.clone();
    let mut statements = b.body(|| lower_region(f, directive, body))?;
    if directive.clauses.iter().any(openacc::takes_device_scalars) {
        openacc::take_device_scalars(f.cx(), directive.span)?;
    }
    if f.cx().unit.sanitize {
        super::scalar_writes::note(f.cx(), &mut statements, directive.span)?;
    }
    b.extend(statements);
    let kernel = f.cx().unit.add_function(b.finish()?);
    f.cx().site(directive.span)?.directive.kind = DirectiveKind::Target(kernel);
    Ok(())
}

fn clauses<'u, 'a: 'u, F: Frontend<'u, 'a>>(f: &mut F, directive: &'a Directive<F::Expr>) -> Result<()> {
    use ClauseKind::{Defaultmap, Depend, Device, Firstprivate, From, HasDeviceAddr, InReduction, IsDevicePtr};
    use ClauseKind::{Lastprivate, Linear, Map, Private, Reduction, To, UseDeviceAddr, UseDevicePtr};
    let (span, is_region) = (directive.span, directive.has(Leaf::Target));
    let is_openacc = directive.acc.is_some();
    if !is_region
        && !is_openacc
        && ![Map, To, From, UseDevicePtr, UseDeviceAddr].iter().any(|&kind| directive.find(kind).is_some())
    {
        let wanted = if directive.has(Leaf::Update) { "a `to` or `from` clause" } else { "a `map` clause" };
        return Err(Fault::invalid(span, format!("`{}` needs {wanted}", directive.spelling())));
    }
    let lowered = &mut f.cx().site(span)?.directive;
    // A task reduction's copy lasts only as long as the task around the directive.
    lowered.nowait = directive.find(ClauseKind::Nowait).is_some() && directive.find(InReduction).is_none();
    lowered.depends = directive.find(Depend).is_some();
    let mut truth = |condition| HostValue::Truth(f.host_text(condition));
    let mut condition = directive.condition(directive.first()).map(&mut truth);
    if let Some(clause) = directive.find(ClauseKind::AccSelf) {
        let is_offloaded = HostValue::Const(1).with('-', clause.value.as_ref().map_or(HostValue::Const(1), truth));
        condition = Some(condition.unwrap_or(HostValue::Const(1)).with('*', is_offloaded));
    }
    if let Some(value) = condition {
        let site = f.cx().site(span)?;
        let index = site.slot("condition", value);
        site.directive.condition = Some(Operand::Input(index));
        // `if(p) map(p->x)` must not follow a null `p`. A region needs its addresses on the host too.
        site.guard = Some(index).filter(|_| !is_region && !directive.has(Leaf::TargetData));
    }
    if is_openacc {
        openacc::queues_and_devices(f, directive)?;
    }
    for clause in directive.clauses.iter().filter(|clause| !openacc::takes_device_scalars(clause)) {
        match clause.kind {
            Device if clause.says("ancestor") => return Err(Fault::unsupported(clause.span, "reverse offload")),
            Device => {
                let Some(number) = &clause.value else { continue };
                let value = f.host_integer(number)?;
                let site = f.cx().site(span)?;
                site.directive.device = Some(site.operand("device", value));
            }
            Depend => f.cx().site(span)?.host.dependences.push(clause.text.clone()),
            InReduction => f.cx().site(span)?.host.task_reductions.push(clause.text.clone()),

            Defaultmap => {
                let earlier = &mut f.cx().site(span)?.default_maps;
                let category = |words: &[&'static str]| words.get(1).copied().filter(|&word| word != "all");
                let own = category(&clause.words);
                if earlier.iter().any(|words| category(words).zip(own).is_none_or(|(other, own)| other == own)) {
                    let message = "only one `defaultmap` clause may apply to each kind of variable";
                    return Err(Fault::new("conflicting-clauses", clause.span, message));
                }
                earlier.push(clause.words.clone());
            }
            Map | To | From if is_openacc => openacc::data_clause(f, clause, is_region)?,
            Map | To | From => map_clause(f, clause, is_region)?,
            _ => {}
        }
    }
    for clause in directive.clauses.iter().filter(|clause| clause.kind != ClauseKind::Wait) {
        for item in &clause.items {
            let name = F::root_name(item).ok_or_else(|| Fault::invalid(F::span(item), "expected a variable"))?;
            let known = f.cx().site(span)?.captures.get(&name).copied();
            let is_mapped = matches!(known, Some(Capture::Mapped(_) | Capture::PointsTo(_)));
            let capture = match clause.kind {
                UseDevicePtr | UseDeviceAddr => {
                    let is_pointer = is_openacc && f.pointer_value(item)?.is_some();
                    f.device_view(item, clause.kind == UseDevicePtr || is_pointer)?;
                    if clause.says("present") {
                        openacc::require_viewed_data(f.cx(), F::span(item))?;
                    }
                    continue;
                }
                // On a combined construct, these imply `map(tofrom:)`.
                Reduction | InReduction | Lastprivate | Linear if !is_mapped => {
                    for piece in f.map_items(item)? {
                        let index = add_map(f, piece, MapKind::ToFrom, true)?;
                        f.cx().site(span)?.directive.maps[index as usize].always = clause.kind == InReduction;
                    }
                    continue;
                }
                Firstprivate | Private if is_mapped && directive.leaves.len() == 1 => {
                    let message = format!("`{name}` cannot be both mapped and `{}`", clause.kind.spelling());
                    return Err(Fault::new("conflicting-clauses", F::span(item), message));
                }
                IsDevicePtr if matches!(known, Some(Capture::Mapped(_))) => {
                    let message = format!("`{name}` cannot be both mapped and a device pointer");
                    return Err(Fault::new("conflicting-clauses", F::span(item), message));
                }
                Firstprivate if !is_mapped => Capture::FirstPrivate,
                IsDevicePtr | HasDeviceAddr => Capture::OnDevice,
                _ => continue,
            };
            f.cx().site(span)?.captures.insert(name, capture);
        }
    }
    Ok(())
}

/// The map type that a clause names, if any.
pub fn map_kind<E>(clause: &Clause<E>) -> Result<Option<MapKind>> {
    let named = [
        ("alloc", MapKind::Alloc),
        ("to", MapKind::To),
        ("from", MapKind::From),
        ("tofrom", MapKind::ToFrom),
        ("release", MapKind::Release),
        ("delete", MapKind::Delete),
        // Only the rewriting of OpenACC says this.
        ("firstprivate", MapKind::FirstPrivate),
    ];
    let mut named = named.into_iter().filter(|(word, _)| clause.says(word)).map(|(_, kind)| kind);
    match (named.next(), named.next()) {
        _ if let Some(word) =
            clause.words.iter().find(|&word| clause.words.iter().filter(|&other| other == word).count() > 1) =>
        {
            Err(Fault::invalid(clause.span, format!("`{word}` may appear only once in a clause")))
        }
        (kind, None) => Ok(kind),
        // OpenACC's `finalize`, which no `map` clause can say.
        (kind, Some(MapKind::Delete)) if !clause.text.to_ascii_lowercase().starts_with("map") => Ok(kind),
        _ => Err(Fault::invalid(clause.span, "a `map` clause has only one map type")),
    }
}

fn map_clause<'u, 'a: 'u, F: Frontend<'u, 'a>>(f: &mut F, clause: &'a Clause<F::Expr>, is_region: bool) -> Result<()> {
    let mapper = clause.identifier.as_ref().filter(|mapper| &***mapper != "default");
    let kind = match (clause.kind, map_kind(clause)?, f.cx().site(clause.span)?.directive.kind) {
        (_, Some(kind), _) => kind,
        (ClauseKind::To, ..) | (.., DirectiveKind::EnterData) => MapKind::To,
        (ClauseKind::From, ..) | (.., DirectiveKind::ExitData) => MapKind::From,
        _ => MapKind::ToFrom,
    };
    for item in &clause.items {
        let pieces =
            |f: &mut F| if let Some(mapper) = mapper { f.map_items_with(item, mapper) } else { f.map_items(item) };
        let uses_iterator = clause.iterators.iter().any(|range| F::mentions(item, &range.name));
        for piece in if uses_iterator { vec![iterated(f, clause, item, pieces)?] } else { pieces(f)? } {
            let index = add_map(f, piece, kind, is_region)?;
            let map = &mut f.cx().site(clause.span)?.directive.maps[index as usize];
            (map.always, map.present) = (clause.says("always"), clause.says("present"));
            map.implicit = clause.says("implicit");
        }
    }
    Ok(())
}

/// Adds a map, and notes what it means for the variable that it starts from.
pub(super) fn add_map<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    mut item: MapItem,
    kind: MapKind,
    is_region: bool,
) -> Result<u32> {
    let location = f.cx().locate(item.span);
    let site = f.cx().site(item.span)?;
    let (root, depth, through_member) = (item.root.clone(), item.pointer_depth, item.holder.is_some());
    let mut holder = item.holder.take().filter(|_| is_region);
    while let Some(mut member) = holder {
        holder = member.holder.take();
        site.map_implicitly(*member, MapKind::To, false);
    }
    let index = site.add_map(item, kind, location);
    match (depth, site.captures.get(&root)) {
        (0, None | Some(Capture::PointsTo(_))) => site.captures.insert(root, Capture::Mapped(index)),
        (1, None) if !through_member => site.captures.insert(root, Capture::PointsTo(Some(index))),
        _ => None,
    };
    Ok(index)
}
