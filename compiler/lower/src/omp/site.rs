//! One device directive under construction: its host inputs, its maps and its kernel's arguments.

use std::collections::HashMap;

use ompc_ir::{self as ir, Arg, ExprId, LocalId, Location, MapKind, Operand, Type};
use ompc_parse::Name;
use ompc_source::{Fault, Span};

use crate::Result;
use crate::build::Builder;
use crate::plan::{HostInput, HostSite, HostValue, LayoutCheck};

/// A list item, as host storage.
#[derive(Clone)]
pub struct MapItem {
    pub text: String,
    pub span: Span,
    pub root: Name,
    /// How many pointers are followed from the root variable to reach it.
    pub pointer_depth: usize,
    /// Names the structure that it is a member of.
    pub container: Option<String>,
    /// Constant objects may lie in read-only memory, so they are never copied back.
    pub is_constant: bool,
    /// The map type that a mapper gave it, to which the clause's decays.
    pub limit: Option<MapKind>,
    pub begin: HostValue,
    pub element_size: HostValue,
    /// Counts and byte strides, fastest first.
    pub dimensions: Vec<(HostValue, HostValue)>,
    pub base: HostValue,
    /// The pointer or descriptor through which it is reached, and that one's size.
    pub attach: Option<(HostValue, u32)>,
    /// The member that holds that pointer, which a region needs on the device too.
    pub holder: Option<Box<MapItem>>,
    pub elements: Option<ir::ElementMaps>,
}

impl MapItem {
    /// A whole object.
    pub fn object(text: &str, root: &Name, span: Span, begin: HostValue, size: HostValue) -> MapItem {
        MapItem {
            text: text.to_string(),
            span,
            root: root.clone(),
            pointer_depth: 0,
            container: None,
            is_constant: false,
            limit: None,
            base: begin.clone(),
            begin,
            element_size: size,
            dimensions: Vec::new(),
            attach: None,
            holder: None,
            elements: None,
        }
    }
}

/// The kinds of variable that `defaultmap` tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Scalar,
    Aggregate,
    Allocatable,
    /// A C pointer.
    Pointer,
    /// A Fortran pointer.
    Association,
}

/// How a host variable gets into a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capture {
    FirstPrivate,
    /// It lies where this map put it.
    Mapped(u32),
    /// It is a pointer, to what this map mapped or else to whatever is found.
    PointsTo(Option<u32>),
    /// No clause names it; the front end calls [`Site::map_implicitly`].
    Implicit {
        kind: MapKind,
        present: bool,
    },
    /// Its address is a device address already.
    OnDevice,
}

pub struct Site {
    pub host: HostSite,
    pub directive: ir::Directive,
    /// The kernel, while it is being lowered.
    pub kernel: Builder,
    pub captures: HashMap<Name, Capture>,
    /// The words of each `defaultmap` clause.
    pub default_maps: Vec<Vec<&'static str>>,
    /// Inputs are evaluated only if this one is non-zero.
    pub guard: Option<u32>,
    /// The scalars that the kernel gets by value though no clause says so, with their hosts' addresses.
    pub implicit_scalars: Vec<(LocalId, HostInput)>,
    /// The counter of the host loop that inputs now go into.
    pub open_loop: Option<u32>,
    containers: Vec<String>,
}

impl Site {
    pub fn new(name: String, kind: ir::DirectiveKind, directive_span: Span, span: Span, location: Location) -> Site {
        let (inputs, maps, args) = (Vec::new(), Vec::new(), Vec::new());
        Site {
            host: HostSite { directive_span, span, ..HostSite::default() },
            directive: ir::Directive {
                name,
                kind,
                inputs,
                device: None,
                condition: None,
                nowait: false,
                depends: false,
                chained: false,
                written: None,
                maps,
                args,
                openacc: None,
                location,
            },
            kernel: Builder::scratch(),
            captures: HashMap::new(),
            default_maps: Vec::new(),
            guard: None,
            implicit_scalars: Vec::new(),
            open_loop: None,
            containers: Vec::new(),
        }
    }

    /// A new input, even if an equal one exists.
    pub fn slot(&mut self, name: &str, value: HostValue) -> u32 {
        self.host.inputs.push(HostInput { value, guard: self.guard });
        self.directive.inputs.push(name.to_string());
        self.host.inputs.len() as u32 - 1
    }

    /// Evaluates `value` once, so that other values can refer to it.
    pub fn input(&mut self, name: &str, value: HostValue) -> HostValue {
        match self.operand(name, value) {
            Operand::Input(index) => HostValue::Input(index),
            Operand::Const(value) => HostValue::Const(value),
            Operand::Symbol(symbol) => HostValue::Symbol(symbol),
        }
    }

    pub fn operand(&mut self, name: &str, value: HostValue) -> Operand {
        match value {
            HostValue::Const(value) => Operand::Const(value),
            HostValue::Input(index) => Operand::Input(index),
            HostValue::Symbol(symbol) => Operand::Symbol(symbol),
            value => {
                // An iterator's name means something else outside its loop.
                let first = self.open_loop.or(self.host.loops.last().map(|closed| closed.table)).map_or(0, |at| at + 1);
                let is_same = |(_, input): &(u32, &HostInput)| input.value == value && input.guard == self.guard;
                let same = (0..).zip(&self.host.inputs).skip(first as usize).find(is_same).map(|(index, _)| index);
                Operand::Input(same.unwrap_or_else(|| self.slot(name, value)))
            }
        }
    }

    pub fn check_layout(&mut self, check: LayoutCheck) {
        if !self.host.layout_checks.contains(&check) {
            self.host.layout_checks.push(check);
        }
    }

    pub fn value_param(&mut self, name: &str, ty: Type, value: HostValue) -> LocalId {
        let operand = self.operand(name, value);
        self.directive.args.push(Arg::Value(operand));
        self.kernel.param(name, ty)
    }

    /// Notes that `param` is a copy of the variable `name`, which exists only where `guard` allows.
    pub fn note_scalar(&mut self, name: &Name, param: LocalId, guard: Option<u32>) {
        if !self.captures.contains_key(name) && !self.default_maps.iter().any(|words| words[0] == "firstprivate") {
            self.implicit_scalars.push((param, HostInput { value: HostValue::Address(name.to_string()), guard }));
        }
    }

    /// A host value in the kernel, as a constant if it is one.
    pub fn kernel_value(&mut self, name: &str, ty: Type, value: HostValue) -> ExprId {
        if let HostValue::Const(value) = value {
            return self.kernel.int(ty, value);
        }
        let param = self.value_param(name, ty, value);
        self.kernel.get(param)
    }

    pub fn address_param(&mut self, name: &str, host: HostValue, map: Option<u32>) -> LocalId {
        let host = self.operand(name, host);
        self.directive.args.push(Arg::Address { host, map });
        self.kernel.param(name, Type::Ptr)
    }

    /// An input that a data region replaces with the device's address for `host`.
    pub fn device_address(&mut self, name: &str, host: HostValue) -> u32 {
        let index = self.slot(name, host);
        self.directive.args.push(Arg::Address { host: Operand::Input(index), map: None });
        index
    }

    pub fn add_map(&mut self, item: MapItem, kind: MapKind, location: Location) -> u32 {
        let kind = match (kind, item.limit) {
            (MapKind::ToFrom, Some(limit)) => limit,
            (MapKind::To | MapKind::From, Some(limit)) if limit != kind && limit != MapKind::ToFrom => {
                if self.directive.kind == ir::DirectiveKind::ExitData { MapKind::Release } else { MapKind::Alloc }
            }
            (MapKind::ToFrom, None) if item.is_constant => MapKind::To,
            _ => kind,
        };
        let group = item.container.map_or(0, |container| {
            let known = self.containers.iter().position(|known| *known == container);
            1 + known.unwrap_or_else(|| {
                self.containers.push(container);
                self.containers.len() - 1
            }) as u32
        });
        let mut operand = |part: &str, value: HostValue| self.operand(&format!("{}_{part}", item.root), value);
        let map = ir::Map {
            base: operand("base", item.base),
            begin: operand("begin", item.begin),
            element_size: operand("size", item.element_size),
            dimensions: (item.dimensions.into_iter())
                .map(|(count, stride)| ir::Dimension {
                    count: operand("count", count),
                    stride: operand("stride", stride),
                })
                .collect(),
            attach: item.attach.map(|(address, size)| ir::Attach { address: operand("pointer", address), size }),
            item: item.text,
            kind,
            always: false,
            present: false,
            finalize: false,
            rule: None,
            implicit: false,
            group,
            elements: item.elements,
            location,
        };
        self.directive.maps.push(map);
        self.directive.maps.len() as u32 - 1
    }

    pub fn map_implicitly(&mut self, item: MapItem, kind: MapKind, present: bool) -> u32 {
        let index = self.add_map(item, kind, self.directive.location.clone());
        let map = &mut self.directive.maps[index as usize];
        (map.implicit, map.present) = (true, present);
        index
    }

    pub fn capture(&self, name: &Name, category: Category, span: Span) -> Result<Capture> {
        if let Some(&capture) = self.captures.get(name) {
            return Ok(capture);
        }
        let word = match category {
            Category::Scalar => "scalar",
            Category::Aggregate => "aggregate",
            Category::Allocatable => "allocatable",
            Category::Pointer | Category::Association => "pointer",
        };
        let applies = |words: &&Vec<&str>| words.get(1).is_none_or(|&named| named == word || named == "all");
        let implicit = |kind| Capture::Implicit { kind, present: false };
        Ok(match (self.default_maps.iter().find(applies).map(|words| words[0]), category) {
            (Some("none"), _) => {
                let message = format!("`{name}` needs a `map` or data-sharing clause, because of `defaultmap(none)`");
                return Err(Fault::invalid(span, message));
            }
            (Some("firstprivate"), _) => Capture::FirstPrivate,
            (Some("present"), _) => Capture::Implicit { kind: MapKind::Alloc, present: true },
            (Some("alloc"), _) => implicit(MapKind::Alloc),
            (Some("to"), _) => implicit(MapKind::To),
            (Some("from"), _) => implicit(MapKind::From),
            (Some("tofrom"), _) => implicit(MapKind::ToFrom),
            (_, Category::Scalar) => Capture::FirstPrivate,
            (_, Category::Pointer) => Capture::PointsTo(None),
            _ => implicit(MapKind::ToFrom),
        })
    }
}
