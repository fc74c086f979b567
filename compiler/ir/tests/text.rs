use ompc_ir::{parse, print, verify};

const SAMPLE: &str = r#"
(global "table\22" 16 8 (device (data :bytes "\01\ff" :relocations [(at 8 (function "twice"))]) :host "table"))
(message (failure "no good") :at "c:/a.c:3:9")
(function "elsewhere" :locals [(%0 i32)] :params [%0])
(function "twice" :source_name "2x" :locals [(%x f32 "x'")] :params [%x] :result f32
  :body [(return :value (fma f32 %x f32:2.0 f32:0x7fc00001))])
(kernel "k" :locals [(%a ptr) (%n i32) (%i i32) (%sum f64) (%tile (bytes 64 16))] :params [%a %n]
  :let [($0 (offset %a (mul i64:8 (signed i64 %i))))]
  :body [(omp (teams :num_teams %n :body [(omp (parallel :locals [%i %sum] :body [
    (set %sum f64:-0.0)
    (omp (for [(level %i i32:0 i32:-1 (signed i64 %n) :signed true)] :distribute teams :workshare (threads static)
      :body [(switch thread_num [(case 1 ^next)] ^bad) (label ^bad) (report 0 [(bytes (address %tile) i64:3)])
             (label ^next) (atomic add f64 $0 [(load f64 $0)] :result %sum :ordered true)]))
    (omp (reduce teams_and_threads [(item (address %sum) %a i64:1 (operator add f64))]))]))]) :at "a.c:1:1")])
(directive "d" (target "k") :inputs ["a"]
  :maps [(map tofrom "a[:n]" (input 0) (const 8) (input 0) :always true :elements (owned [(part "p" 0 1 8)]))]
  :args [(address (input 0) :map 0) (value (const -3))])
"#;

#[test]
fn text_round_trips() {
    let module = parse(SAMPLE).unwrap();
    verify(&module).unwrap();
    assert_eq!(parse(&print(&module)).unwrap(), module);
}

#[test]
fn damaged_text_is_an_error_or_a_module() {
    let words: Vec<_> = SAMPLE.split_inclusive([' ', '(', '[']).collect();
    let refused = (0..words.len()).filter(|&lost| {
        let text: String = words[..lost].iter().chain(&words[lost + 1..]).copied().collect();
        parse(&text).and_then(|module| verify(&module)).is_err()
    });
    assert!(refused.count() > words.len() / 2);
    assert!(parse(&"(".repeat(1 << 20)).unwrap_err().contains("too deeply"));
}

#[test]
fn the_verifier_names_what_is_wrong() {
    for (body, complaint) in [
        ("(set %x i64:1)", "expected I32"),
        ("(set %x (add %x f32:1.0))", "not valid on [I32, F32]"),
        ("(goto ^in) (scope [(label ^in)])", "enters a scope"),
        ("(omp (ordered [(goto ^out)])) (label ^out)", "crosses a construct's edge"),
        ("(omp teams)", "teams is not its kernel's body"),
    ] {
        let module = parse(&format!("(function \"f\" :locals [(%x i32)] :body [{body}])")).unwrap();
        let error = verify(&module).unwrap_err();
        assert!(error.contains(complaint), "{error}");
    }
}
