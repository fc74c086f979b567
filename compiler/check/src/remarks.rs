//! What `-Minfo` says of each region: what it maps and copies unasked, and how its loops are spread.

use ompc_ir::{Callee, Construct, Directive, DirectiveKind, MapKind, Stmt, walk};
use ompc_source::{Diagnostic, Severity};
use ompc_summary::{Capture, Class, Device, Kind};

use crate::Unit;
use crate::dialect::Dialect;

pub fn remarks(unit: &Unit) -> Vec<Diagnostic> {
    let mut remarks = Vec::new();
    for directive in &unit.module.directives {
        let DirectiveKind::Target(kernel) = directive.kind else { continue };
        let region = unit.summary.regions.iter().find(|region| unit.source.locate(region.span) == directive.location);
        let texts =
            implicit_maps(directive).into_iter().chain(region.into_iter().flat_map(|region| copies(unit, region)));
        remarks.extend(texts.map(|(name, text)| Diagnostic::new(Severity::Remark, name, &directive.location, text)));
        let (body, mut may_fork) = (unit.module.functions[kernel].statements(), false);
        walk(body, &mut |stmt| {
            may_fork |= matches!(stmt.construct(), Some(Construct::Parallel(_)))
                || matches!(stmt, Stmt::Call { callee: Callee::Direct(_), .. });
        });
        walk(body, &mut |stmt| {
            let Stmt::Construct(construct, location) = stmt else { return };
            let Construct::Loop(shared) = &**construct else { return };
            let across = match (&shared.distribute, &shared.workshare, &shared.simd) {
                (Some(_), Some(_), _) => "spread over the teams and their threads",
                (Some(_), None, _) if may_fork => "spread over the teams",
                (Some(_), None, _) => "spread over the device's threads, each a team of its own",
                (None, Some(_), _) => "spread over the threads of one team",
                (None, None, Some(_)) => "run by one thread, in vector lanes on a CPU",
                (None, None, None) => "run in order by one thread",
            };
            let subject = if shared.nest.len() == 1 {
                "this loop is".into()
            } else {
                format!("these {} loops are collapsed and", shared.nest.len())
            };
            remarks.push(Diagnostic::new(Severity::Remark, "loop", location, format!("{subject} {across}")));
        });
    }
    remarks
}

fn implicit_maps(directive: &Directive) -> Vec<(&'static str, String)> {
    let dialect = Dialect::of(directive.openacc.is_some());
    let proviso = if directive.openacc.is_some() { " unless present" } else { "" };
    let each = [MapKind::ToFrom, MapKind::To, MapKind::From, MapKind::Alloc].into_iter().filter_map(|kind| {
        let items: Vec<&str> =
            directive.maps.iter().filter(|map| map.implicit && map.kind == kind).map(|map| &*map.item).collect();
        (!items.is_empty())
            .then(|| ("implicit-map", format!("implicit {}{proviso}", dialect.map(kind, &items.join(", ")))))
    });
    each.collect()
}

fn copies(unit: &Unit, region: &Device) -> Vec<(&'static str, String)> {
    let implicit = region
        .captures
        .iter()
        .filter(|(_, capture)| *capture == Capture::Implicit)
        .map(|&(id, _)| &unit.summary.variables[id]);
    let (pointers, scalars): (Vec<_>, Vec<_>) = implicit
        .filter(|variable| !variable.name.is_empty())
        .partition(|variable| variable.kind == Kind::Plain(Class::Pointer));
    let lists = [
        (scalars, "implicit-private", "implicit firstprivate(", ")"),
        (pointers, "implicit-map", "pointers to data that must be mapped: ", ""),
    ];
    let texts =
        lists.into_iter().filter(|(variables, ..)| !variables.is_empty()).map(|(variables, name, before, after)| {
            (
                name,
                format!(
                    "{before}{}{after}",
                    variables.iter().map(|variable| &*variable.name).collect::<Vec<_>>().join(", ")
                ),
            )
        });
    texts.collect()
}
