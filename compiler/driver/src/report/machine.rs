//! Diagnostics for programs to read: JSON lines, and SARIF 2.1.0.

use ompc_source::{Diagnostic, Edit, Originals, Position, encode, positions, render_human};
use serde_json::{Value, json};

const JSON_VERSION: u32 = 1;

fn edited(edit: &Edit, originals: Originals) -> (Position, Position) {
    let text = originals(&edit.file).unwrap_or_default();
    (Position::of(edit.range.start, &text), Position::of(edit.range.end, &text))
}

pub fn json(diagnostic: &Diagnostic, originals: Originals) -> Value {
    let place = |file: &str, (start, end): (Position, Position), key: &str, text: &str| json!({"file": file, "line": start.line, "column": start.column, "end_line": end.line, "end_column": end.column, key: text});
    let labelled = |part: &Diagnostic| place(&part.location.file, positions(part, originals), "label", &part.label);
    let mut object = labelled(diagnostic);
    let rest = [
        ("version", json!(JSON_VERSION)),
        ("severity", json!(diagnostic.severity.word())),
        ("name", json!(diagnostic.name)),
        ("message", json!(diagnostic.message)),
        ("notes", json!(diagnostic.notes)),
        ("related", diagnostic.related.iter().map(labelled).collect()),
        ("rendered", json!(render_human(diagnostic, originals, false))),
        (
            "suggestion",
            json!(diagnostic.suggestion.as_ref().map(|suggestion| {
                let edits: Value = suggestion
                    .edits
                    .iter()
                    .map(|edit| place(&edit.file, edited(edit, originals), "text", &edit.text))
                    .collect();
                json!({"message": suggestion.message, "certain": suggestion.is_certain, "edits": edits})
            })),
        ),
    ];
    rest.into_iter().for_each(|(key, value)| object[key] = value);
    object
}

fn artifact(file: &str) -> Value {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    json!({"uri": format!("{}{}", if file.starts_with('/') { "file://" } else { "" }, encode(file).into_iter().map(escape).collect::<String>())})
}

fn region((start, end): (Position, Position)) -> Value {
    json!({"startLine": start.line.max(1), "startColumn": start.column.max(1), "endLine": end.line.max(1), "endColumn": end.column.max(1)})
}

/// One of a run's results.
pub fn sarif(diagnostic: &Diagnostic, originals: Originals) -> Value {
    let location = |part: &Diagnostic| {
        let physical =
            json!({"artifactLocation": artifact(&part.location.file), "region": region(positions(part, originals))});
        json!({"physicalLocation": physical, "message": {"text": part.label}})
    };
    let fixes = diagnostic.suggestion.iter().filter_map(|suggestion| {
        let replacement = |edit: &Edit| json!({"deletedRegion": region(edited(edit, originals)), "insertedContent": {"text": edit.text}});
        let change = json!({"artifactLocation": artifact(&suggestion.edits.first()?.file), "replacements": Value::from_iter(suggestion.edits.iter().map(replacement))});
        Some(json!({"description": {"text": suggestion.message}, "artifactChanges": [change]}))
    });
    let help = diagnostic.suggestion.iter().map(|suggestion| &suggestion.message);
    let text: Vec<&str> =
        [&diagnostic.message].into_iter().chain(&diagnostic.notes).chain(help).map(String::as_str).collect();
    json!({
        "ruleId": diagnostic.name,
        "level": diagnostic.severity.word(),
        "message": {"text": text.join("\n")},
        "locations": [location(diagnostic)],
        "relatedLocations": Value::from_iter(diagnostic.related.iter().map(location)),
        "fixes": Value::from_iter(fixes),
    })
}

pub fn sarif_log(results: Vec<Value>) -> Value {
    let rules = ompc_check::explanations()
        .map(|rule| json!({"id": rule.name, "fullDescription": {"text": rule.text.replace('\n', " ")}}));
    let driver = json!({"name": "ompc", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules)});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}],
    })
}
