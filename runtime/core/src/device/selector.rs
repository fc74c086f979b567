//! `OMP_AVAILABLE_DEVICES`: which of the devices that were found a program sees, and in what order.

use std::ops::Range;

use super::Kind;

#[derive(Clone, Debug)]
pub enum Selector {
    /// Those of these kinds.
    Kinds(Vec<Kind>),
    Number(usize),
    Not(Box<Selector>),
    And(Box<[Selector; 2]>),
    Or(Box<[Selector; 2]>),
    /// Some of those that match, by their place among them.
    Section(Box<Selector>, Range<usize>),
}

/// Bounds how deeply a selector can nest.
const LONGEST_SELECTOR: usize = 500;

/// Reads text in lower case.
pub fn list(text: &str) -> Option<Vec<Selector>> {
    let whole = |text: &str| {
        let text: String = text.split_whitespace().collect();
        let mut rest = Some(&*text).filter(|text| text.len() <= LONGEST_SELECTOR)?;
        either(&mut rest).filter(|_| rest.is_empty())
    };
    text.split(',').map(whole).collect()
}

fn eat(text: &mut &str, token: &str) -> bool {
    text.strip_prefix(token).map(|rest| *text = rest).is_some()
}

fn word<'t>(text: &mut &'t str) -> &'t str {
    let (word, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    *text = rest;
    word
}

fn either(text: &mut &str) -> Option<Selector> {
    let first = both(text)?;
    Some(if eat(text, "||") { Selector::Or(Box::new([first, either(text)?])) } else { first })
}

fn both(text: &mut &str) -> Option<Selector> {
    let first = single(text)?;
    Some(if eat(text, "&&") { Selector::And(Box::new([first, both(text)?])) } else { first })
}

fn single(text: &mut &str) -> Option<Selector> {
    if eat(text, "!") {
        return Some(Selector::Not(Box::new(single(text)?)));
    }
    let selector = match word(text) {
        "" if eat(text, "*") => Selector::Kinds(Kind::ALL.into()),
        "" if eat(text, "(") => either(text).filter(|_| eat(text, ")"))?,
        name if eat(text, "(") => Selector::Kinds(kinds_with(name, word(text)).filter(|_| eat(text, ")"))?),
        number => Selector::Number(number.parse().ok()?),
    };
    if !eat(text, "[") {
        return Some(selector);
    }
    let number = |word: &str, default: usize| if word.is_empty() { Some(default) } else { word.parse().ok() };
    let first = number(word(text), 0)?;
    let length = if eat(text, ":") { number(word(text), usize::MAX)? } else { 1 };
    eat(text, "]").then(|| Selector::Section(Box::new(selector), first..first.saturating_add(length)))
}

fn kinds_with(name: &str, value: &str) -> Option<Vec<Kind>> {
    Some(match (name, value) {
        ("kind", "any" | "nohost") => Kind::ALL.into(),
        ("kind", "gpu") => vec![Kind::Cuda, Kind::Hip, Kind::OpenCl],
        ("kind", "cpu") | ("arch", "x86_64") => vec![Kind::Cpu],
        ("vendor", "nvidia") | ("arch", "nvptx" | "nvptx64") => vec![Kind::Cuda],
        ("vendor", "amd") | ("arch", "amdgcn" | "gcn") => vec![Kind::Hip],
        ("vendor", "intel") | ("arch", "spirv64" | "spir64") => vec![Kind::OpenCl],
        ("kind" | "vendor" | "arch", _) => Vec::new(),
        _ => return None,
    })
}

impl Selector {
    fn matches(&self, kinds: &[Kind]) -> Vec<usize> {
        let those = |test: &dyn Fn(&usize) -> bool| (0..kinds.len()).filter(test).collect();
        match self {
            Selector::Kinds(wanted) => those(&|&number| wanted.contains(&kinds[number])),
            Selector::Number(wanted) => those(&|number| number == wanted),
            Selector::Not(inner) => {
                let excluded = inner.matches(kinds);
                those(&|number| !excluded.contains(number))
            }
            Selector::And(pair) | Selector::Or(pair) => {
                let needed = if matches!(self, Selector::And(_)) { 2 } else { 1 };
                let found = pair.each_ref().map(|selector| selector.matches(kinds));
                those(&|number| found.iter().filter(|found| found.contains(number)).count() >= needed)
            }
            Selector::Section(inner, places) => {
                inner.matches(kinds).into_iter().take(places.end).skip(places.start).collect()
            }
        }
    }
}

/// Indexes into `kinds`. A device may come more than once; its first place counts.
pub fn choose(selectors: &[Selector], kinds: &[Kind]) -> Vec<usize> {
    selectors.iter().flat_map(|selector| selector.matches(kinds)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chooses_by_number_trait_and_section() {
        let kinds = [Kind::Cuda, Kind::Cuda, Kind::Hip, Kind::Hip, Kind::Cpu];
        for (text, chosen) in [
            ("3, 1, 9", &[3, 1][..]),
            ("kind(gpu) && !vendor(nvidia), kind(cpu)", &[2, 3, 4]),
            ("(vendor(amd) || kind(cpu))[1:]", &[3, 4]),
            ("*[1:2],vendor(nvidia)[0]", &[1, 2, 0]),
        ] {
            assert_eq!(choose(&list(text).unwrap(), &kinds), chosen, "{text}");
        }
        assert!(["0,", "colour(red)", "*[", "1 &&"].iter().all(|text| list(text).is_none()));
    }
}
