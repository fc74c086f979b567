//! One glue function per directive, which turns the host's inputs into a call of the runtime.

use std::fmt::Write;

use ompc_ir::{Arg, Control, Directive, DirectiveKind, ElementMaps, Map, MapKind, Module, Operand, OwnedPart};

use super::{Externs, identifier, list, openacc, text};

struct Writer<'a> {
    inputs: Vec<String>,
    externs: &'a mut Externs,
    is_openacc: bool,
}

pub(super) fn site(module: &Module, directive: &Directive, externs: &mut Externs) -> String {
    let inputs =
        directive.inputs.iter().enumerate().map(|(index, name)| format!("{}_{index}", identifier(name))).collect();
    let mut writer = Writer { inputs, externs, is_openacc: directive.openacc.is_some() };
    let Directive { name, location, .. } = directive;
    let control_call;
    let (what, kernel, call) = match directive.kind {
        DirectiveKind::Control(control) => {
            control_call = openacc::control_call(control, directive.openacc.as_ref());
            ("acc", "null()".into(), &*control_call)
        }
        DirectiveKind::Target(kernel) => ("target", text(&module.functions[kernel].name), "ompc_target(&call)"),
        DirectiveKind::Data => ("target data", "null()".into(), "ompc_data_begin(&call, (&raw mut translated).cast())"),
        DirectiveKind::EnterData => ("target enter data", "null()".into(), "ompc_enter_data(&call)"),
        DirectiveKind::ExitData => ("target exit data", "null()".into(), "ompc_exit_data(&call)"),
        DirectiveKind::Update => ("target update", "null()".into(), "ompc_update(&call)"),
        DirectiveKind::Mapper => {
            ("declare mapper", String::new(), "ompc_mapper_maps(context, maps.as_ptr(), maps.len())")
        }
    };
    let context = if directive.kind == DirectiveKind::Mapper { "context: *mut core::ffi::c_void, " } else { "" };
    let mut out = format!("\n/// `{what}` at {:?}\n#[unsafe(no_mangle)]\n", location.to_string());
    let _ =
        writeln!(out, "pub unsafe extern \"C\" fn {name}({context}inputs: *mut [i64; {}]) {{", directive.inputs.len());
    let _ = writeln!(out, "    let [{}] = *inputs;", writer.inputs.join(", "));
    let maps: Vec<String> =
        directive.maps.iter().enumerate().map(|(index, map)| writer.map(index, map, &mut out)).collect();
    let _ = writeln!(out, "    let maps: [Map; {}] = [\n{}    ];", maps.len(), maps.concat());
    if directive.kind == DirectiveKind::Mapper {
        return out + &format!("    {call};\n}}\n");
    }
    let is_written = |index| directive.written.as_ref().is_none_or(|written| written.contains(&index));
    let args: Vec<String> = (0..).zip(&directive.args).map(|(index, arg)| writer.arg(arg, is_written(index))).collect();
    let _ = writeln!(out, "    let args: [Arg; {}] = [\n{}    ];", args.len(), args.concat());
    let (file, line) = (text(&location.file), location.line);
    let flags = [
        (directive.nowait, "SITE_NOWAIT"),
        (directive.depends, "SITE_DEPENDS"),
        (directive.chained, "SITE_CHAINED"),
        (directive.written.is_some(), "SITE_WRITES_KNOWN"),
    ];
    let flags: Vec<_> = flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect();
    let flags = if flags.is_empty() { "0".into() } else { flags.join(" | ") };
    let _ = writeln!(
        out,
        "    static mut SITE: Site = Site {{ file: {file}, line: {line}, flags: {flags}, kernel: {kernel}, cache: 0 }};"
    );
    let device = directive.device.as_ref().map_or("DEFAULT_DEVICE".into(), |device| writer.operand(device));
    let condition = directive.condition.as_ref().map_or("1".into(), |condition| writer.operand(condition));
    let sets = directive.kind == DirectiveKind::Control(Control::Set);
    out.extend(directive.openacc.as_ref().map(|own| openacc::clauses(own, sets, |operand| writer.operand(operand))));
    let own = if writer.is_openacc { "&openacc" } else { "null()" };
    let lists = format!("maps: List::of(&maps), args: List::of(&args), openacc: {own}");
    let _ = writeln!(
        out,
        "    let call = Call {{ site: &raw mut SITE, device: {device}, condition: {condition}, {lists} }};"
    );
    if directive.kind != DirectiveKind::Data {
        return out + &format!("    {call};\n}}\n");
    }
    let _ = writeln!(out, "    let mut translated = [0i64; {}];\n    {call};", args.len());
    for (position, arg) in directive.args.iter().enumerate() {
        if let Arg::Address { host: Operand::Input(index), .. } = arg {
            let _ = writeln!(out, "    (*inputs)[{index}] = translated[{position}];");
        }
    }
    out + "}\n"
}

impl Writer<'_> {
    fn operand(&mut self, operand: &Operand) -> String {
        match operand {
            Operand::Const(value) => value.to_string(),
            Operand::Input(index) => self.inputs[*index as usize].clone(),
            Operand::Symbol(symbol) => self.externs.address(symbol) + " as i64",
        }
    }

    fn arg(&mut self, arg: &Arg, is_written: bool) -> String {
        let (word, map) = match arg {
            Arg::Value(value) => (value, "BY_VALUE".to_string()),
            Arg::Address { host, map } => (host, map.map_or("LOOK_UP".to_string(), |map| map.to_string())),
        };
        format!("        Arg {{ word: {}, map: {map}, is_written: {is_written} }},\n", self.operand(word))
    }

    /// What the map points to is declared in `out`.
    fn map(&mut self, index: usize, map: &Map, out: &mut String) -> String {
        let mut flags = match map.kind {
            MapKind::Alloc | MapKind::Release => "ALLOC",
            MapKind::To => "TO",
            MapKind::From => "FROM",
            MapKind::ToFrom => "TO | FROM",
            MapKind::Delete => "DELETE",
            MapKind::FirstPrivate => "FIRSTPRIVATE",
        }
        .to_string();
        for (set, flag) in [(map.always, " | ALWAYS"), (map.present, " | PRESENT"), (map.implicit, " | IMPLICIT")] {
            flags += if set { flag } else { "" };
        }
        flags.extend(self.is_openacc.then(|| openacc::map_flags(map)));
        let mut dimensions = list([]);
        if !map.dimensions.is_empty() {
            let mut dimension = |d: &ompc_ir::Dimension| {
                format!("Dimension {{ count: {}, stride: {} }}", self.operand(&d.count), self.operand(&d.stride))
            };
            let _ = writeln!(
                out,
                "    let shape{index} = [{}];",
                map.dimensions.iter().map(&mut dimension).collect::<Vec<_>>().join(", ")
            );
            dimensions = format!("List::of(&shape{index})");
        }
        let (mut mapper, mut owned) = ("0".to_string(), list([]));
        match &map.elements {
            Some(ElementMaps::Mapper(Operand::Symbol(glue))) => mapper = format!("{glue} as *const () as i64"),
            Some(ElementMaps::Mapper(function)) => mapper = self.operand(function),
            Some(ElementMaps::Owned(parts)) => {
                owned = format!("OWNED_{index}");
                let _ = writeln!(out, "    const {owned}: List<OwnedPart> = {};", owned_parts(&map.item, parts));
            }
            None => {}
        }
        let (attach, attach_size) =
            map.attach.as_ref().map_or(("0".into(), 0), |attach| (self.operand(&attach.address), attach.size));
        let (begin, size, base) = (self.operand(&map.begin), self.operand(&map.element_size), self.operand(&map.base));
        format!(
            "        Map {{\n            item: {}, line: {}, column: {}, flags: {flags}, group: {},\n            \
             begin: {begin}, element_size: {size}, dimensions: {dimensions}, base: {base},\n            \
             attach: {attach}, attach_size: {attach_size}, mapper: {mapper}, owned: {owned},\n        }},\n",
            text(&map.item),
            map.location.line,
            map.location.column,
            map.group,
        )
    }
}

/// Errors name each part along with its `owner`.
fn owned_parts(owner: &str, parts: &[OwnedPart]) -> String {
    list(parts.iter().map(|OwnedPart { name, offset, rank, element_size, parts }| {
        let name = format!("{owner}%{name}");
        let (name, parts) = (text(&name), owned_parts(&name, parts));
        format!(
            "OwnedPart {{ name: {name}, offset: {offset}, rank: {rank}, element_size: {element_size}, parts: {parts} }}"
        )
    }))
}
