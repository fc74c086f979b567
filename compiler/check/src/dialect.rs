//! How messages spell a clause or a directive: as OpenMP or as OpenACC does.

use ompc_ir::MapKind;

use crate::program::{Place, Program, Site, spelling};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    OpenMp,
    OpenAcc,
}

pub fn data_clause(kind: MapKind) -> &'static str {
    match kind {
        MapKind::Alloc => "create",
        MapKind::To => "copyin",
        MapKind::From => "copyout",
        MapKind::ToFrom => "copy",
        MapKind::Release | MapKind::Delete => "delete",
        MapKind::FirstPrivate => "firstprivate",
    }
}

impl Dialect {
    pub fn of(is_openacc: bool) -> Dialect {
        if is_openacc { Dialect::OpenAcc } else { Dialect::OpenMp }
    }

    pub fn pick<T>(self, openmp: T, openacc: T) -> T {
        if self == Dialect::OpenMp { openmp } else { openacc }
    }

    pub fn map(self, kind: MapKind, item: &str) -> String {
        self.pick(format!("map({}: {item})", spelling(kind)), format!("{}({item})", data_clause(kind)))
    }

    /// A clause of `update`.
    pub fn motion(self, is_to_device: bool, item: &str) -> String {
        format!("{}({item})", if is_to_device { self.pick("to", "device") } else { self.pick("from", "self") })
    }

    /// Such as `enter data`.
    pub fn directive(self, name: &str) -> String {
        format!("{}{name}", self.pick("target ", ""))
    }

    pub fn update(self, is_to_device: bool, item: &str) -> String {
        format!("{} {}", self.directive("update"), self.motion(is_to_device, item))
    }

    pub fn exit(self, kind: MapKind, item: &str) -> String {
        format!("{} {}", self.directive("exit data"), self.map(kind, item))
    }
}

impl Site<'_> {
    pub fn dialect(self) -> Dialect {
        Dialect::of(self.directive.is_openacc)
    }
}

impl Program<'_> {
    /// That of the region which holds the access, or else of its file's regions.
    pub fn dialect_near(&self, access: Place) -> Dialect {
        let regions = &self.units[access.unit].summary.regions;
        let nearest = regions.iter().rfind(|region| region.span.start <= access.span.start).or(regions.first());
        Dialect::of(nearest.is_some_and(|region| region.is_openacc))
    }
}
