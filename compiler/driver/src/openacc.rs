//! OpenACC's header, its Fortran module and openacc_lib.h.

use std::fmt::Write;

use ompc_abi::openacc::*;
use ompc_abi::{ASYNC_DEFAULT, ASYNC_NOVAL, ASYNC_SYNC};

pub const HEADER: &str = include_str!("../include/openacc.h");

/// Each routine's result, name and arguments. [`declaration`] gives an argument its type by its name.
#[rustfmt::skip]
const ROUTINES: &[(&str, &str, &str)] = &[
    ("integer(c_int)", "get_num_devices", "dev_type"), ("", "set_device_type", "dev_type"),
    ("integer(c_int)", "get_device_type", ""), ("", "set_device_num", "dev_num,dev_type"),
    ("integer(c_int)", "get_device_num", "dev_type"), ("integer(c_size_t)", "get_property", "dev_num,dev_type,property"),
    ("", "init", "dev_type"), ("", "init_device", "dev_num,dev_type"),
    ("", "shutdown", "dev_type"), ("", "shutdown_device", "dev_num,dev_type"), ("logical(4)", "on_device", "dev_type"),
    ("logical(4)", "async_test", "arg"), ("logical(4)", "async_test_device", "arg,dev_num"),
    ("logical(4)", "async_test_all", ""), ("logical(4)", "async_test_all_device", "dev_num"),
    ("", "wait", "arg"), ("", "wait_device", "arg,dev_num"), ("", "wait_async", "arg,async"),
    ("", "wait_device_async", "arg,async,dev_num"), ("", "wait_all", ""), ("", "wait_all_device", "dev_num"),
    ("", "wait_all_async", "async"), ("", "wait_all_device_async", "async,dev_num"),
    ("integer(c_int)", "get_default_async", ""), ("", "set_default_async", "async"),
    ("type(c_ptr)", "malloc", "bytes"), ("", "free", "device"), ("", "map_data", "data,device,bytes"),
    ("", "unmap_data", "data"), ("type(c_ptr)", "deviceptr", "data"), ("type(c_ptr)", "hostptr", "device"),
    ("", "memcpy_to_device", "device,data,bytes"), ("", "memcpy_to_device_async", "device,data,bytes,async"),
    ("", "memcpy_from_device", "data,device,bytes"), ("", "memcpy_from_device_async", "data,device,bytes,async"),
    ("", "memcpy_device", "device,source,bytes"), ("", "memcpy_device_async", "device,source,bytes,async"),
    ("", "memcpy_d2d", "data,from,bytes,to_num,dev_num"),
    ("", "memcpy_d2d_async", "data,from,bytes,to_num,dev_num,async"),
];

/// One specific procedure.
struct Form {
    result: &'static str,
    /// What follows `ompc_acc_`.
    symbol: String,
    arguments: String,
    /// The kind of its size in bytes.
    size_kind: u8,
}

fn declaration(argument: &str, size_kind: u8) -> String {
    // TARGET tells gfortran that a later call, such as a wait, may change the data.
    let what = match argument {
        "a" => "type(*), dimension(..), target".into(),
        "data" | "from" => {
            return format!(
                "!GCC$ ATTRIBUTES NO_ARG_CHECK :: {argument}\n      type(*), dimension(*), target :: {argument}"
            );
        }
        "device" | "source" => "type(c_ptr), value".into(),
        "len" | "bytes" => format!("integer({}), value", if size_kind == 4 { "c_int" } else { "c_size_t" }),
        "queues" => "integer(c_int), dimension(*)".into(),
        "string" => "character(len=*, kind=c_char)".into(),
        _ => "integer(c_int), value".to_string(),
    };
    format!("      {what} :: {argument}")
}

/// Each generic name, after `acc_`, with its forms.
fn generics() -> Vec<(String, Vec<Form>)> {
    let form = |result, symbol: String, arguments: &str, size_kind| Form {
        result,
        symbol,
        arguments: arguments.into(),
        size_kind,
    };
    let mut all = Vec::new();
    for &(result, name, arguments) in ROUTINES {
        let short = arguments.contains("bytes").then(|| form(result, format!("{name}_4"), arguments, 4));
        all.push((name.into(), [form(result, name.into(), arguments, 8)].into_iter().chain(short).collect()));
    }
    for (result, name, symbol, arguments) in [
        ("", "get_property_string", "property_text", "dev_num,dev_type,property,string"),
        ("integer(c_int)", "wait_any", "wait_any_f", "count,queues"),
        ("integer(c_int)", "wait_any_device", "wait_any_device_f", "count,queues,dev_num"),
    ] {
        all.push((name.into(), vec![form(result, symbol.into(), arguments, 8)]));
    }
    let data =
        DATA_ROUTINES.iter().flat_map(|name| [("", name.to_string(), ""), ("", format!("{name}_async"), ",async")]);
    for (result, name, queue) in data.chain([("logical(4)", "is_present".into(), "")]) {
        let sized = [4, 8].map(|kind| form(result, format!("{name}_{kind}"), &format!("a,len{queue}"), kind));
        let forms = [form(result, format!("{name}_a"), &format!("a{queue}"), 8)].into_iter().chain(sized).collect();
        all.push((name, forms));
    }
    all
}

/// The user's own flags apply to it, and `-Wall` objects to a C function with a result of any other logical kind.
pub fn include_file() -> String {
    declarations().replace("logical(4)", "logical(c_bool)")
}

/// They suit either source form, at any width: none goes past column 72, so none is continued.
fn declarations() -> String {
    let (mut text, generics) = (String::new(), generics());
    let kinds = ["device_kind", "device_property", "device_property_kind", "handle_kind"].map(|name| (name.into(), 4));
    let types = DEVICE_TYPES.iter().map(|&(name, number, _)| (format!("device_{name}"), number));
    #[rustfmt::skip]
    let others = [
        ("device_current", DEVICE_CURRENT), ("device_none", DEVICE_NONE), ("device_default", DEVICE_DEFAULT),
        ("async_noval", ASYNC_NOVAL as i32), ("async_sync", ASYNC_SYNC as i32), ("async_default", ASYNC_DEFAULT as i32),
        ("property_memory", PROPERTY_MEMORY), ("property_free_memory", PROPERTY_FREE_MEMORY),
        ("property_shared_memory_support", PROPERTY_SHARED_MEMORY_SUPPORT), ("property_name", PROPERTY_NAME),
        ("property_vendor", PROPERTY_VENDOR), ("property_driver", PROPERTY_DRIVER),
    ];
    for (name, value) in kinds.into_iter().chain(types).chain(others.map(|(name, value)| (name.into(), value))) {
        let _ = writeln!(text, "      integer(4), parameter :: acc_{name} = {value}");
    }
    text += "      integer(4), parameter :: openacc_version = 201811\n";
    for (name, forms) in &generics {
        let _ = writeln!(text, "      interface acc_{name}");
        forms.iter().for_each(|form| text += &interface_body(form));
        text += "      end interface\n";
    }
    for (alias, name) in ALIASES {
        let forms = generics.iter().filter(|(known, _)| known == name).flat_map(|(_, forms)| forms);
        let lines: String = forms.map(|form| format!("      procedure ompc_acc_{}\n", form.symbol)).collect();
        let _ = writeln!(text, "      interface acc_{alias}\n{lines}      end interface");
    }
    text
}

fn interface_body(Form { result, symbol, arguments, size_kind }: &Form) -> String {
    let what = if result.is_empty() { "subroutine" } else { "function" };
    // Where the names that the specification gives would not fit the line, letters stand for them.
    let is_long = format!("      {what} ompc_acc_{symbol}({arguments})bind(c)").len() > 72;
    let given = arguments.split(',').filter(|name| !name.is_empty());
    let names: Vec<(&str, String)> =
        given.zip('p'..).map(|(name, letter)| (name, if is_long { letter.into() } else { name.into() })).collect();
    let list = names.iter().map(|(_, own)| &**own).collect::<Vec<_>>().join(",");
    let mut text = format!("      {what} ompc_acc_{symbol}({list})bind(c)\n");
    text += "      use, intrinsic :: iso_c_binding\n";
    if !result.is_empty() {
        let _ = writeln!(text, "      {result} :: ompc_acc_{symbol}");
    }
    for (name, own) in &names {
        let _ =
            writeln!(text, "{}", declaration(name, *size_kind).replace(&format!(":: {name}"), &format!(":: {own}")));
    }
    text + &format!("      end {what}\n")
}

pub fn fortran_module() -> String {
    let specifics = generics().into_iter().flat_map(|(_, forms)| forms);
    let hidden: String = specifics.map(|form| format!("private :: ompc_acc_{}\n", form.symbol)).collect();
    format!("module openacc\nimplicit none\n{hidden}{}end module\n", declarations())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_include_file_fits_fixed_form() {
        assert_eq!(super::include_file().lines().find(|line| line.len() > 72), None);
    }

    #[test]
    fn the_header_links_each_routine_as_a_hand_written_declaration_is() {
        let declarations: Vec<_> =
            super::HEADER.lines().filter_map(|line| line.split_once("__asm__(\"ompc_acc_")).collect();
        assert!(declarations.len() > 60);
        for (declaration, symbol) in declarations {
            let name = declaration.split('(').next().unwrap().rsplit([' ', '*']).next().unwrap();
            assert_eq!(ompc_abi::openacc::routine(name), symbol.strip_suffix("\");"), "{name}");
        }
    }
}
