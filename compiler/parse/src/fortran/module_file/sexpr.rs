//! The s-expressions that a module file is made of.

#[derive(Debug)]
pub enum Node {
    Atom(String),
    /// Was in quotes.
    Text(String),
    List(Vec<Node>),
}

const MAX_DEPTH: usize = 500;

static MISSING: Node = Node::List(Vec::new());

impl Node {
    pub fn items(&self) -> &[Node] {
        if let Node::List(items) = self { items } else { &[] }
    }

    /// An item of a list; an empty list where there is none, so that damage never panics.
    pub fn get(&self, index: usize) -> &Node {
        self.items().get(index).unwrap_or(&MISSING)
    }

    pub fn text(&self) -> &str {
        match self {
            Node::Atom(text) | Node::Text(text) => text,
            Node::List(_) => "",
        }
    }

    pub fn number(&self) -> usize {
        self.text().parse().unwrap_or(0)
    }

    pub fn has(&self, atom: &str) -> bool {
        self.items().iter().any(|item| matches!(item, Node::Atom(text) if text == atom))
    }
}

/// All of `text`, as one list.
pub fn parse(text: &str) -> Option<Node> {
    let mut open = vec![Vec::new()];
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let node = match c {
            '(' if open.len() > MAX_DEPTH => return None,
            '(' => {
                open.push(Vec::new());
                continue;
            }
            ')' => Node::List(open.pop()?),
            '\'' => {
                let mut text = String::new();
                while let c = chars.next()?
                    && (c != '\'' || chars.next_if_eq(&'\'').is_some())
                {
                    text.push(c);
                }
                Node::Text(text)
            }
            _ if c.is_whitespace() => continue,
            _ => Node::Atom(
                [c].into_iter()
                    .chain(std::iter::from_fn(|| chars.next_if(|c| !c.is_whitespace() && !"()'".contains(*c))))
                    .collect(),
            ),
        };
        open.last_mut()?.push(node);
    }
    open.pop().filter(|_| open.is_empty()).map(Node::List)
}
