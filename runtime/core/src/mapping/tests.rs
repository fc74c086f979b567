//! The table on a CPU device, whose memory the tests can read.

use std::ffi::{CStr, c_void};
use std::ops::Range;

use ompc_abi::*;

use super::{Hold, Items, Table, add_mapper_maps, copy_private_items, flatten};
use crate::device::cpu::Cpu;
use crate::error::Result;
use crate::foreign::{Name, Place, host_word};
use crate::settings::Settings;
use crate::stream::Stream;
use crate::target::Target;

struct Bench {
    target: Target,
    table: Table,
    line: u32,
}

impl Bench {
    fn new() -> Bench {
        let target = Target::new(Box::new(Cpu::new(1)), 0, 1, false, &Settings::read(|_| None).unwrap());
        Bench { target, table: Table::default(), line: 0 }
    }

    /// Each directive is on the next line of `t.c`.
    fn run(
        &mut self,
        maps: &[Map],
        action: impl FnOnce(&mut Table, &mut Items, &mut Stream) -> Result<()>,
    ) -> Result<Items> {
        self.line += 1;
        let mut stream = Stream::open(&self.target, Place { file: Name::of(c"t.c"), line: self.line })?;
        let mut items = Items::new();
        // SAFETY: tests map their own memory.
        unsafe { flatten(maps, &mut items) }?;
        action(&mut self.table, &mut items, &mut stream)?;
        stream.finish().map(|()| items)
    }

    fn enter(&mut self, maps: &[Map]) -> Result<Items> {
        self.run(maps, |table, items, stream| table.enter(items, Hold::Dynamic, stream))
    }

    fn exit(&mut self, maps: &[Map]) -> Result<Items> {
        self.run(maps, |table, items, stream| table.exit(items, Hold::Dynamic, stream))
    }

    fn update(&mut self, maps: &[Map]) -> Result<Items> {
        self.run(maps, |table, items, stream| table.update(items, stream))
    }

    fn device_word(&self, host: u64) -> u64 {
        word(self.table.mapped_address(host).unwrap())
    }

    fn set_device_word(&self, host: u64, value: u64) {
        set_word(self.table.mapped_address(host).unwrap(), value);
    }
}

fn word(address: u64) -> u64 {
    // SAFETY: tests pass their own memory, or its copy.
    unsafe { host_word(address) }
}

fn set_word(address: u64, value: u64) {
    // SAFETY: as above.
    unsafe { (address as *mut u64).write(value) }
}

/// Gives the address of these words, which live for ever.
fn memory(words: impl IntoIterator<Item = u64>) -> u64 {
    Vec::from_iter(words).leak().as_mut_ptr() as u64
}

fn words(address: u64, count: u64) -> Vec<u64> {
    (0..count).map(|index| word(address + 8 * index)).collect()
}

/// Maps a range of the words at `array`.
fn map(name: &'static CStr, flags: u32, array: u64, range: Range<u64>) -> Map {
    Map {
        item: name.as_ptr(),
        line: 0,
        column: 0,
        flags,
        group: 0,
        begin: (array + 8 * range.start) as i64,
        element_size: 8 * (range.end - range.start) as i64,
        dimensions: List::of(&[]),
        base: array as i64,
        attach: 0,
        attach_size: 0,
        mapper: 0,
        owned: List::of(&[]),
    }
}

/// Maps words through the pointer stored at `pointer`.
fn through(pointer: u64, flags: u32, range: Range<u64>) -> Map {
    Map { attach: pointer as i64, attach_size: 8, ..map(c"s.p", flags, word(pointer), range) }
}

fn message(result: Result<Items>) -> String {
    result.err().expect("the directive should fail").0
}

#[test]
fn clashes_name_both_mappings() {
    let (mut bench, a) = (Bench::new(), memory(0..32));
    bench.enter(&[map(c"a[0:8]", TO, a, 0..8)]).unwrap();
    for result in [bench.enter(&[map(c"a[4:8]", TO, a, 4..12)]), bench.update(&[map(c"a[4:8]", FROM, a, 4..12)])] {
        let text = message(result);
        assert!(text.contains("`a[4:8]`") && text.contains("`a[0:8]`") && text.contains("t.c:1"), "{text}");
    }
    let absent = || [map(c"far", PRESENT | FROM, a, 20..24)];
    for result in [bench.enter(&absent()), bench.update(&absent()), bench.exit(&absent())] {
        assert!(message(result).contains("`present`"));
    }
}

#[test]
fn an_implicit_item_takes_the_one_part_that_is_present() {
    let (mut bench, a) = (Bench::new(), memory(0..32));
    bench.enter(&[map(c"part", TO, a, 8..16)]).unwrap();
    let items = bench.enter(&[map(c"a", IMPLICIT | TO | FROM, a, 0..32)]).unwrap();
    assert_eq!(word(items[0].translate(a).unwrap() + 80), 10);
    bench.enter(&[map(c"other", TO, a, 20..24)]).unwrap();
    assert!(message(bench.enter(&[map(c"a", IMPLICIT | TO, a, 0..32)])).contains("two separate"));
}

#[test]
fn members_share_storage_and_keep_their_alignment() {
    let (mut bench, s) = (Bench::new(), memory(0..16));
    let member = |name, range| Map { group: 1, ..map(name, TO, s, range) };
    let items = bench.enter(&[member(c"s.z", 9..10), member(c"s.a", 1..2)]).unwrap();
    let device = items[0].translate(s).unwrap();
    assert_eq!((word(device + 8), word(device + 72), device % 64), (1, 9, s % 64));
    assert!(message(bench.enter(&[member(c"s.m", 4..5)])).contains("between"));
    assert!(message(bench.enter(&[member(c"s.a", 1..2), member(c"s.far", 12..13)])).contains("one structure"));
}

#[test]
fn what_lies_in_a_gap_is_never_taken_as_present() {
    let (mut bench, a, s) = (Bench::new(), memory(0..24), memory(0..8));
    let every_other = [Dimension { count: 5, stride: 16 }];
    let row = |flags, first| [Map { dimensions: List::of(&every_other), ..map(c"row", flags, a, first..first + 1) }];
    bench.enter(&row(TO, 0)).unwrap();
    bench.enter(&row(IMPLICIT | TO, 0)).unwrap();
    assert!(message(bench.enter(&row(IMPLICIT | TO, 1))).contains("between"));
    assert!(message(bench.enter(&row(IMPLICIT | TO, 2))).contains("partly"));
    assert!(message(bench.enter(&[map(c"a", IMPLICIT | TO, a, 0..9)])).contains("partly"));
    bench.exit(&row(FROM | DELETE, 1)).unwrap();
    assert_eq!((words(a, 4), bench.device_word(a + 16)), (vec![0, 1, 2, 3], 2));

    // A four-byte member, padding, a word, two words that are left out, and another word.
    let member = |word, element_size| Map { group: 1, element_size, ..map(c"s.x", TO, s, word..word + 1) };
    bench.enter(&[member(0, 4), member(1, 8), member(4, 8)]).unwrap();
    bench.update(&[map(c"s.padded", FROM, s, 0..2)]).unwrap();
    assert!(message(bench.update(&[map(c"s", FROM, s, 0..5)])).contains("partly"));
    assert!(message(bench.enter(&[map(c"s", TO, s, 0..5)])).contains("partly"));
    bench.enter(&[map(c"s", IMPLICIT | TO, s, 0..8)]).unwrap();
}

#[test]
fn pointers_outside_their_section_resolve() {
    let (mut bench, p) = (Bench::new(), memory(0..64));
    bench.enter(&[map(c"p[40:8]", TO, p, 40..48)]).unwrap();
    for index in [0, 7, 40, 48] {
        assert_eq!(word(bench.table.look_up(p + 8 * index) - 8 * index + 8 * 41), 41);
        assert_ne!(bench.table.look_up(p + 8 * index), p + 8 * index);
    }
    assert_eq!(bench.table.look_up(p + 8 * 49), p + 8 * 49);
    bench.exit(&[map(c"p[40:0]", DELETE, p, 40..40)]).unwrap();
    assert_eq!(bench.table.look_up(p), p);
    assert!(bench.table.bases.is_empty());
}

#[test]
fn only_the_elements_of_a_strided_item_move() {
    let (mut bench, a) = (Bench::new(), memory(0..24));
    let dimensions = [Dimension { count: 3, stride: -16 }, Dimension { count: 2, stride: 96 }];
    let strided = |flags| [Map { dimensions: List::of(&dimensions), ..map(c"a", flags, a, 4..5) }];
    bench.enter(&strided(TO)).unwrap();
    assert_eq!([0, 1, 2, 16].map(|index| bench.device_word(a + 8 * index)), [0, u64::MAX, 2, 16]);
    (0..17).for_each(|index| bench.set_device_word(a + 8 * index, 100));
    bench.exit(&strided(FROM)).unwrap();
    let changed: Vec<_> = (0..24).filter(|index| word(a + 8 * index) == 100).collect();
    assert_eq!(changed, [0, 2, 4, 12, 14, 16]);
}

#[test]
fn copies_leave_an_attached_pointer_alone_until_its_target_is_gone() {
    let (mut bench, data, other) = (Bench::new(), memory(10..20), memory(30..40));
    let s = memory([1, data, 2]);
    bench.enter(&[through(s + 8, TO, 2..6), map(c"s", TO, s, 0..3)]).unwrap();
    let attached = bench.device_word(s + 8);
    assert!(attached != data && word(attached + 24) == 13);
    set_word(s + 16, 7);
    bench.update(&[map(c"s", TO, s, 0..3)]).unwrap();
    assert_eq!((bench.device_word(s + 8), bench.device_word(s + 16)), (attached, 7));
    bench.set_device_word(s, 5);
    bench.update(&[map(c"s", FROM, s, 0..3)]).unwrap();
    assert_eq!(words(s, 3), [5, data, 7]);

    set_word(s + 8, other);
    bench.enter(&[through(s + 8, TO, 0..4)]).unwrap();
    assert_eq!(word(bench.device_word(s + 8)), 30);
    bench.exit(&[through(s + 8, ALLOC, 0..4)]).unwrap();
    set_word(s + 8, 1234);
    bench.update(&[map(c"s", TO, s, 0..3)]).unwrap();
    assert_eq!(bench.device_word(s + 8), 1234);
}

#[test]
fn a_pointer_mapped_after_its_target_is_attached_unless_it_changed() {
    let (mut bench, data) = (Bench::new(), memory(10..20));
    let s = memory([data, data]);
    bench.enter(&[through(s, TO, 0..4), through(s + 8, TO, 0..4)]).unwrap();
    set_word(s + 8, 99);
    bench.enter(&[map(c"s", TO, s, 0..2)]).unwrap();
    assert_eq!([bench.device_word(s), bench.device_word(s + 8)], [bench.table.look_up(data), 99]);
    bench.exit(&[map(c"data", DELETE, data, 0..4)]).unwrap();
    assert!(bench.table.known_pointers.is_empty());
}

fn descriptor(data: u64, count: u64) -> [u64; 8] {
    [data, u64::MAX, 8, 1 << 32, 8, 1, 1, count]
}

fn allocatable_component() -> [OwnedPart; 1] {
    [OwnedPart { name: c"x%h".as_ptr(), offset: 0, rank: 1, element_size: 8, parts: List::of(&[]) }]
}

#[test]
fn allocatable_components_come_along() {
    let (mut bench, data) = (Bench::new(), memory(10..13));
    let x = memory(descriptor(data, 3).into_iter().chain(descriptor(0, 77)));
    let (parts, two) = (allocatable_component(), [Dimension { count: 2, stride: 64 }]);
    let deep = |flags| [Map { dimensions: List::of(&two), owned: List::of(&parts), ..map(c"x", flags, x, 0..8) }];
    bench.enter(&deep(ALLOC)).unwrap();
    assert_eq!([bench.device_word(x + 56), bench.device_word(x + 64)], [3, 0]);
    bench.update(&deep(TO)).unwrap();
    assert_eq!(words(bench.device_word(x), 3), [10, 11, 12]);
    set_word(bench.device_word(x) + 8, 50);
    bench.exit(&deep(FROM)).unwrap();
    assert_eq!((word(x), words(data, 3)), (data, vec![10, 50, 12]));
    assert!(bench.table.entries.is_empty());
}

#[test]
fn a_private_copy_is_deep_and_stays_out_of_the_table() {
    let (mut bench, data, parts) = (Bench::new(), memory(10..13), allocatable_component());
    let x = memory(descriptor(data, 3));
    let check = |table: &mut Table, items: &mut Items, stream: &mut Stream| {
        table.enter(items, Hold::Kernel, stream)?;
        copy_private_items(items, stream)?;
        let copy = word(items[0].translate(x).unwrap());
        assert!(copy != data && words(copy, 3) == [10, 11, 12] && table.entries.is_empty());
        Ok(())
    };
    bench.run(&[Map { owned: List::of(&parts), ..map(c"x", FIRSTPRIVATE | TO, x, 0..8) }], check).unwrap();
}

/// `map(to: v.n) map(v.p[0:v.n])`, for a count and a pointer.
unsafe extern "C" fn vector_mapper(context: *mut c_void, element: *mut c_void) {
    let v = element as u64;
    // SAFETY: the context is the one given.
    unsafe { add_mapper_maps(context, &[map(c"v.n", TO, v, 0..1), through(v + 8, TO | FROM, 0..word(v))]) }
}

#[test]
fn mappers_run_for_each_element_and_decay() {
    let (mut bench, first, second) = (Bench::new(), memory([1, 2]), memory([3]));
    let (v, two) = (memory([2, first, 1, second]), [Dimension { count: 2, stride: 16 }]);
    let mapper = vector_mapper as Mapper as usize as i64;
    let both = |flags| [Map { dimensions: List::of(&two), mapper, ..map(c"v", flags, v, 0..2) }];
    let device = bench.enter(&both(TO)).unwrap()[0].translate(v).unwrap();
    assert_eq!((word(device + 16), word(word(device + 24))), (1, 3));
    set_word(device + 16, 9);
    set_word(word(device + 24), 8);
    bench.exit(&both(FROM)).unwrap();
    assert_eq!((words(v, 4), word(second)), (vec![2, first, 1, second], 8));
    assert!(bench.table.entries.is_empty());
}

#[test]
fn absurd_bounds_are_an_error() {
    let (mut bench, a) = (Bench::new(), memory(0..4));
    let dimensions = [Dimension { count: i64::MAX, stride: 8 }];
    assert!(
        message(bench.enter(&[Map { dimensions: List::of(&dimensions), ..map(c"a", TO, a, 0..1) }])).contains("bounds")
    );
    assert!(message(bench.enter(&[map(c"a", ALLOC, a, 0..1 << 56)])).contains("out of device memory"));
}

/// The specification's rules over words, with no care for speed.
struct Model {
    host: Vec<u64>,
    device: Vec<u64>,
    entries: Vec<(Range<u64>, u64)>,
}

type Clause = (Range<u64>, u32);

impl Model {
    fn entry_of(&self, range: &Range<u64>) -> Option<usize> {
        self.entries.iter().position(|(entry, _)| entry.start <= range.start && range.end <= entry.end)
    }

    fn is_legal(&self, range: &Range<u64>) -> bool {
        self.entry_of(range).is_some()
            || self.entries.iter().all(|(entry, _)| entry.end <= range.start || range.end <= entry.start)
    }

    fn copy(&mut self, range: &Range<u64>, direction: u32) {
        let (to, from) = if direction == TO { (&mut self.device, &self.host) } else { (&mut self.host, &self.device) };
        range.clone().for_each(|index| to[index as usize] = from[index as usize]);
    }

    fn enter(&mut self, clauses: &[Clause]) {
        let mut new: Vec<Range<u64>> = Vec::new();
        for (range, _) in clauses.iter().filter(|(range, _)| self.entry_of(range).is_none()) {
            let overlapping = new.extract_if(.., |other| other.start < range.end && range.start < other.end);
            let merged = overlapping.fold(range.clone(), |a, b| a.start.min(b.start)..a.end.max(b.end));
            new.push(merged);
        }
        new.iter().flat_map(Range::clone).for_each(|index| self.device[index as usize] = u64::MAX);
        self.entries.extend(new.into_iter().map(|range| (range, 0)));
        for (range, flags) in clauses {
            if flags & TO != 0 && (flags & ALWAYS != 0 || self.entries[self.entry_of(range).unwrap()].1 == 0) {
                self.copy(range, TO);
            }
        }
        for (entry, count) in &mut self.entries {
            *count += u64::from(clauses.iter().any(|(range, _)| entry.contains(&range.start)));
        }
    }

    fn exit(&mut self, clauses: &[Clause]) {
        for (entry, count) in &mut self.entries {
            let mut inside = clauses.iter().filter(|(range, _)| entry.contains(&range.start));
            *count -= u64::from(inside.clone().next().is_some());
            *count *= u64::from(inside.all(|(_, flags)| flags & DELETE == 0));
        }
        for (range, flags) in clauses {
            if self
                .entry_of(range)
                .is_some_and(|at| flags & FROM != 0 && (flags & ALWAYS != 0 || self.entries[at].1 == 0))
            {
                self.copy(range, FROM);
            }
        }
        self.entries.retain(|(_, count)| *count > 0);
    }
}

#[test]
fn random_directives_agree_with_the_model() {
    const WORDS: u64 = 48;
    for seed in 0..200 {
        let (mut random, mut bench, a) = (fastrand::Rng::with_seed(seed), Bench::new(), memory(0..WORDS));
        let mut model = Model { host: words(a, WORDS), device: vec![0; WORDS as usize], entries: Vec::new() };
        for step in 0..200 {
            let (directive, motion) = (random.usize(..3), [[TO, FROM][step % 2]]);
            let types: &[u32] =
                [&[ALLOC, TO, TO | ALWAYS][..], &[ALLOC, FROM, FROM | ALWAYS, DELETE], &motion][directive];
            let clause = |_| {
                let start = random.u64(..WORDS - 6);
                (start..start + random.u64(1..=6), types[random.usize(..types.len())])
            };
            let clauses: Vec<Clause> = (0..=step % 3).map(clause).filter(|(range, _)| model.is_legal(range)).collect();
            let maps: Vec<Map> = clauses.iter().map(|(range, flags)| map(c"a", *flags, a, range.clone())).collect();
            match directive {
                0 => bench.enter(&maps).map(|_| model.enter(&clauses)).unwrap(),
                1 => bench.exit(&maps).map(|_| model.exit(&clauses)).unwrap(),
                _ => {
                    bench.update(&maps).unwrap();
                    let present: Vec<_> = clauses.iter().filter(|(range, _)| model.entry_of(range).is_some()).collect();
                    present.into_iter().for_each(|(range, flags)| model.copy(range, *flags));
                }
            }
            assert_eq!(words(a, WORDS), model.host, "seed {seed}, step {step}");
            for index in 0..WORDS {
                let expected = model.entry_of(&(index..index + 1)).map(|_| model.device[index as usize]);
                assert_eq!(bench.table.mapped_address(a + 8 * index).map(word), expected, "seed {seed}, step {step}");
            }
            let (index, value) = (random.usize(..WORDS as usize), random.u64(..));
            let (address, side) = match bench.table.mapped_address(a + 8 * index as u64).filter(|_| random.bool()) {
                Some(device) => (device, &mut model.device),
                None => (a + 8 * index as u64, &mut model.host),
            };
            set_word(address, value);
            side[index] = value;
        }
    }
}
