//! What the program's own files say of its code and variables. Each is read when it is first needed.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use addr2line::gimli::{self, AttributeValue, EndianSlice, NativeEndian};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::lock;
use crate::report::At;

type Reader = EndianSlice<'static, NativeEndian>;
type Unit<'a> = gimli::UnitRef<'a, Reader>;
type Entry = gimli::DebuggingInformationEntry<Reader>;

/// A part of the program or of a library, as it is loaded.
pub struct Segment {
    pub is_writable: bool,
    path: PathBuf,
    /// Added to the file's addresses.
    bias: u64,
}

pub struct Local {
    pub name: String,
    /// From the stack pointer as it was before the function's call.
    pub offset: i64,
    pub bytes: u64,
    pub is_structure: bool,
}

struct File {
    dwarf: Option<addr2line::Context<Reader>>,
    /// By address: size and name.
    variables: BTreeMap<u64, (u64, &'static str)>,
}

static FILES: Mutex<BTreeMap<PathBuf, Option<File>>> = Mutex::new(BTreeMap::new());
/// Types nest no deeper in a sound file.
const MAX_DEPTH: u32 = 32;

pub fn segment(address: u64) -> Option<Segment> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded file, and passes on the pointer given below.
        let (info, (address, found), headers, name) = unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            (&*info, &mut *search.cast::<(u64, Option<Segment>)>(), headers, CStr::from_ptr((*info).dlpi_name))
        };
        let holds = |header: &&libc::Elf64_Phdr| {
            header.p_type == libc::PT_LOAD && address.wrapping_sub(info.dlpi_addr + header.p_vaddr) < header.p_memsz
        };
        *found = headers.iter().find(holds).map(|header| Segment {
            is_writable: header.p_flags & libc::PF_W != 0,
            path: if name.is_empty() { "/proc/self/exe".into() } else { OsStr::from_bytes(name.to_bytes()).into() },
            bias: info.dlpi_addr,
        });
        found.is_some().into()
    }
    let mut search = (address, None::<Segment>);
    // SAFETY: `visit` expects this pair.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}

fn read(path: &Path) -> Option<File> {
    let file = object::File::parse(&*std::fs::read(path).ok()?.leak()).ok()?;
    let section = |id: gimli::SectionId| {
        let bytes = file.section_by_name(id.name()).and_then(|section| section.data().ok());
        Ok::<_, gimli::Error>(EndianSlice::new(bytes.unwrap_or_default(), NativeEndian))
    };
    let symbols = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Data && symbol.size() != 0);
    let mut symbols: Vec<_> = symbols.map(|it| (it.address(), (it.size(), it.name().unwrap_or_default()))).collect();
    // Of those at one address, the largest stays.
    symbols.sort_unstable();
    let dwarf = gimli::Dwarf::load(section).and_then(addr2line::Context::from_dwarf).ok();
    Some(File { dwarf, variables: symbols.into_iter().collect() })
}

/// `ask` gets the file that holds `address`, and the address as that file has it.
fn with_file<T>(address: u64, ask: impl FnOnce(&File, u64) -> Option<T>) -> Option<T> {
    let Segment { path, bias, .. } = segment(address)?;
    ask(lock(&FILES).entry(path).or_insert_with_key(|path| read(path)).as_ref()?, address - bias)
}

/// The line of the call that returns to `caller`, or else the address itself.
pub fn line(caller: u64) -> At {
    let found = with_file(caller.wrapping_sub(1), |file, address| {
        let dwarf = file.dwarf.as_ref()?;
        let location = dwarf.find_location(address).ok()??;
        let folder = dwarf.find_dwarf_and_unit(address).skip_all_loads()?.comp_dir?.to_string_lossy().into_owned();
        let file = Path::new(location.file?);
        let file = file.strip_prefix(folder).unwrap_or(file).display().to_string();
        Some(At { file, line: location.line?, column: location.column.unwrap_or(1) })
    });
    found.unwrap_or_else(|| At { file: format!("{caller:#x}"), line: 0, column: 0 })
}

pub fn static_variable(address: u64) -> Option<(Range<u64>, String)> {
    with_file(address, |file, within| {
        let (start, &(bytes, symbol)) = file.variables.range(..=within).next_back()?;
        // gfortran puts the module first, and gcc numbers a function's statics.
        let name = symbol.rsplit("_MOD_").next()?.split('.').next()?;
        let start = address - (within - start);
        (address - start < bytes).then(|| (start..start + bytes, name.to_string()))
    })
}

/// The variables of constant size in the frame of the function that holds `code`.
pub fn locals(code: u64) -> Arc<[Local]> {
    static KNOWN: Mutex<BTreeMap<u64, Arc<[Local]>>> = Mutex::new(BTreeMap::new());
    let find = |file: &File, address| {
        locals_in(file.dwarf.as_ref()?.find_dwarf_and_unit(address).skip_all_loads()?, address).ok()
    };
    lock(&KNOWN).entry(code).or_insert_with(|| with_file(code, find).unwrap_or_default().into()).clone()
}

fn locals_in(unit: Unit, address: u64) -> gimli::Result<Vec<Local>> {
    let (mut entries, mut locals) = (unit.entries(), Vec::new());
    // The depth of each function around the entry, and whether it is the one sought.
    let mut functions: Vec<(isize, bool)> = Vec::new();
    while let Some(entry) = entries.next_dfs()? {
        functions.retain(|&(depth, _)| depth < entry.depth());
        if entry.tag() == gimli::DW_TAG_subprogram {
            let (mut ranges, mut holds) = (unit.die_ranges(entry)?, false);
            while let Some(range) = ranges.next()? {
                holds |= (range.begin..range.end).contains(&address);
            }
            functions.push((entry.depth(), holds));
        } else if entry.tag() == gimli::DW_TAG_variable && functions.last().is_some_and(|&(_, holds)| holds) {
            locals.extend(local(unit, entry));
        }
    }
    Ok(locals)
}

fn follow(unit: Unit, entry: &Entry, link: gimli::DwAt) -> Option<Entry> {
    let AttributeValue::UnitRef(offset) = entry.attr_value(link)? else { return None };
    unit.entry(offset).ok()
}

fn local(unit: Unit, entry: &Entry) -> Option<Local> {
    let mut steps = entry.attr_value(gimli::DW_AT_location)?.exprloc_value()?.operations(unit.encoding());
    let (Some(gimli::Operation::FrameOffset { offset }), None) = (steps.next().ok()?, steps.next().ok()?) else {
        return None;
    };
    let original = follow(unit, entry, gimli::DW_AT_abstract_origin);
    let declared = original.as_ref().unwrap_or(entry);
    let name = unit.attr_string(declared.attr_value(gimli::DW_AT_name)?).ok()?.to_string_lossy().into_owned();
    let types = std::iter::successors(Some(declared.clone()), |typed| follow(unit, typed, gimli::DW_AT_type));
    let sized = types.take(MAX_DEPTH as usize).find(|ty| ty.has_attr(gimli::DW_AT_byte_size))?;
    let is_structure = sized.tag() == gimli::DW_TAG_structure_type;
    Some(Local { name, offset, bytes: type_size(unit, declared, 0)?, is_structure })
}

/// The size of the type that `typed` has.
fn type_size(unit: Unit, typed: &Entry, depth: u32) -> Option<u64> {
    let ty = follow(unit, typed, gimli::DW_AT_type).filter(|_| depth < MAX_DEPTH)?;
    if let Some(size) = ty.attr_value(gimli::DW_AT_byte_size) {
        return size.udata_value();
    }
    let mut bytes = type_size(unit, &ty, depth + 1)?;
    match ty.tag() {
        gimli::DW_TAG_array_type if !ty.has_attr(gimli::DW_AT_data_location) => {}
        gimli::DW_TAG_typedef | gimli::DW_TAG_const_type | gimli::DW_TAG_volatile_type => return Some(bytes),
        _ => return None,
    }
    let language = unit.entry(unit.header.root_offset()).ok()?.attr_value(gimli::DW_AT_language)?;
    let AttributeValue::Language(language) = language else { return None };
    let number = |value: AttributeValue<Reader>| match value {
        AttributeValue::Sdata(number) => Some(number),
        _ => value.udata_value().map(|number| number as i64),
    };
    let mut tree = unit.entries_tree(Some(ty.offset())).ok()?;
    let mut dimensions = tree.root().ok()?.children();
    while let Some(dimension) = dimensions.next().ok()? {
        let bound = |which| dimension.entry().attr_value(which);
        let lower =
            bound(gimli::DW_AT_lower_bound).map_or(language.default_lower_bound().map(|it| it as i64), number)?;
        let count = number(bound(gimli::DW_AT_upper_bound)?)?.checked_sub(lower)?.checked_add(1)?;
        bytes = bytes.checked_mul(count.try_into().ok()?)?;
    }
    Some(bytes)
}
