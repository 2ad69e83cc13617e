//! Adds the hooks of `hooks.cjs` to a source file of a throw-away snapshot.
//!
//! Hooks in the source survive every test runner, compiler and bundler, so one recorder serves them all.
//! They are ES5, keep the inferred types of TypeScript, and do nothing where the runtime is absent.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::bindings;
use super::nodes::{children, descendants, end, errors, field, is_function, statements, text};
use crate::languages::Language;
use crate::languages::syntax::parse;

const PRESENT: &str = r#"typeof __alma=="object""#;

/// The source with its hooks, or `None` for a file that is better left alone.
pub fn instrument(path: &str, source: &str) -> Option<String> {
    let is_script = |it: &Language| matches!(it, Language::JavaScript | Language::TypeScript | Language::Tsx);
    let language = Language::of(path).filter(is_script)?;
    let tree = parse(language, source)?;
    let root = tree.root().get_inner_node();
    let declares_only = [".d.ts", ".d.mts", ".d.cts"].iter().any(|ending| path.ends_with(ending));
    if declares_only || root.is_error() {
        return None;
    }
    let mut writer = HookWriter { source, path: escape(path), edits: Vec::new(), statement_start: None };
    writer.module(root)?;
    let hooked = writer.finish(root);
    (errors(parse(language, &hooked)?.root().get_inner_node()) <= errors(root)).then_some(hooked)
}

/// Percent-encodes what a compiler might write in another way inside a string.
fn escape(path: &str) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    path.bytes().map(escape).collect()
}

/// Where a node stands among the functions around it.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    /// How many functions with hooks are around it. The innermost has its frame in `$f<depth>`.
    depth: usize,
    /// From this byte on, that frame belongs to the code at hand.
    frame_from: Option<usize>,
    in_function: bool,
}

enum HookTask<'t> {
    Visit(Node<'t>, Surroundings),
    Insert(usize, String),
}

struct HookWriter<'s> {
    source: &'s str,
    path: String,
    /// Insertions at one place keep this order: the outer one opens first and closes last.
    edits: Vec<(usize, String)>,
    statement_start: Option<usize>,
}

impl HookWriter<'_> {
    fn module(&mut self, root: Node<'_>) -> Option<()> {
        let start = statements(root).next()?.start_byte();
        let (path, names) = (&self.path, bindings::describe(root, self.source));
        self.edits.push((start, format!(r#";{PRESENT}&&__alma.load("{path}",{names});"#)));
        let (opening, closing) = bindings::name_default(root).map(|[first, last]| (first, last)).unzip();
        self.edits.extend(opening);
        let mut pending = vec![HookTask::Visit(root, Surroundings::default())];
        while let Some(task) = pending.pop() {
            match task {
                HookTask::Insert(at, text) => self.edits.push((at, text)),
                HookTask::Visit(node, around) => pending.extend(self.visit(node, around).into_iter().rev()),
            }
        }
        self.edits.extend(closing);
        Some(())
    }

    fn finish(mut self, root: Node<'_>) -> String {
        let source = self.source;
        let shebang = root.child(0).filter(|first| first.kind() == "hash_bang_line");
        let top = shebang.map_or(0, |_| source.find('\n').map_or(source.len(), |end| end + 1));
        self.edits.insert(0, (top, "// @ts-nocheck\n".into()));
        // That comment needs a line of its own, so the first blank line between statements gives way.
        let nodes: Vec<_> = root.children(&mut root.walk()).collect();
        let blank = nodes.windows(2).find_map(|pair| {
            let gap = pair[0].end_byte();
            let mut breaks =
                source[gap..pair[1].start_byte()].match_indices('\n').map(|(at, _)| gap + at + 1);
            Some(breaks.next()?..breaks.next()?)
        });
        let blank = blank.unwrap_or_default();
        self.edits.push((blank.start, String::new()));
        self.edits.sort_by_key(|(at, _)| *at);
        let (mut hooked, mut copied) = (String::new(), 0);
        for (at, text) in &self.edits {
            hooked.push_str(&source[copied.min(*at)..*at]);
            hooked.push_str(text);
            copied = copied.max(if *at == blank.start { blank.end } else { *at });
        }
        format!("{hooked}{}\n;{PRESENT}&&__alma.loaded(\"{}\");\n", &source[copied..], self.path)
    }

    fn visit<'t>(&mut self, node: Node<'t>, around: Surroundings) -> Vec<HookTask<'t>> {
        if node.is_error() || matches!(node.kind(), "ambient_declaration" | "enum_declaration") {
            return Vec::new();
        }
        if is_function(node) {
            return self.function(node, around);
        }
        if node.kind() == "class_body" {
            return self.class(node, around);
        }
        let has_frame = around.frame_from.is_some_and(|from| from <= node.start_byte());
        if !has_frame {
            return visit_children(node, around).collect();
        }
        if node.kind() == "expression_statement" {
            self.statement_start = Some(node.start_byte());
        }
        let frame = format!("$f{}", around.depth);
        let mut tasks = Vec::new();
        let closing = self.open(node, &frame, &mut tasks);
        for child in children(node) {
            match self.around(node, child, &frame) {
                Some((before, after)) => tasks.extend([
                    HookTask::Insert(child.start_byte(), before),
                    HookTask::Visit(child, around),
                    HookTask::Insert(end(child), after.into()),
                ]),
                None => tasks.push(HookTask::Visit(child, around)),
            }
        }
        tasks.extend(closing);
        tasks
    }

    /// Adds what goes before a node's children, and returns what goes after them.
    fn open<'t>(&self, node: Node<'t>, frame: &str, tasks: &mut Vec<HookTask<'t>>) -> Option<HookTask<'t>> {
        let (start, operand) = (node.start_byte(), children(node).into_iter().next());
        match (node.kind(), operand) {
            ("statement_block", first) if node.parent().is_some_and(|it| it.kind() != "statement_block") => {
                let caught = node.parent().is_some_and(|parent| parent.kind() == "catch_clause");
                let resume = if caught { format!("{frame}.resumed=0;") } else { String::new() };
                let branch = branch(frame, first.unwrap_or(node));
                tasks.push(HookTask::Insert(start + 1, format!("{resume}{branch};")));
                None
            }
            ("return_statement", None) => {
                let stop = if self.source[..end(node)].ends_with(';') { "" } else { ";" };
                Some(HookTask::Insert(start + "return".len(), format!(" {frame}.result=void 0{stop}")))
            }
            ("await_expression" | "yield_expression", _) => {
                // A statement that began with a bracket would continue the line before it.
                let lead = if self.statement_start == Some(start) { "0," } else { "" };
                tasks.push(HookTask::Insert(start, format!(" {lead}({frame}.resumed=")));
                let Some(operand) = operand else {
                    return Some(HookTask::Insert(end(node), format!(" {frame}.paused=void 0)")));
                };
                tasks.push(HookTask::Insert(operand.start_byte(), format!("({frame}.paused=")));
                let at = end(whole_operand(node));
                let statement = node.parent().filter(|parent| parent.kind() == "expression_statement");
                let ends_line = statement.is_some_and(|statement| end(statement) == at);
                Some(HookTask::Insert(at, if ends_line { "));" } else { "))" }.into()))
            }
            _ => None,
        }
    }

    /// What to put around one child of a node.
    fn around(&self, node: Node<'_>, child: Node<'_>, frame: &str) -> Option<(String, &'static str)> {
        let is = |name: &str| field(node, name) == Some(child);
        let statement =
            || (child.kind() != "statement_block").then(|| (format!("{{{};", branch(frame, child)), "}"));
        let operand = || (!self.is_cut_short(child)).then(|| (format!("({},", branch(frame, child)), ")"));
        match node.kind() {
            "if_statement" if is("consequence") => statement(),
            "else_clause" => statement(),
            "for_statement" | "for_in_statement" | "while_statement" | "do_statement" if is("body") => {
                statement()
            }
            "switch_case" | "switch_default" if is("body") => {
                Some((format!("{};", branch(frame, child)), ""))
            }
            "ternary_expression" if !is("condition") => operand(),
            "binary_expression" if is("right") => {
                matches!(field(node, "operator")?.kind(), "&&" | "||" | "??").then(operand)?
            }
            "return_statement" => Some((format!(" {frame}.result=("), ")")),
            "throw_statement" if child.kind() != "identifier" => Some((format!(" {frame}.thrown=("), ")")),
            _ => None,
        }
    }

    /// The grammar for TypeScript reads `a && b<T>()` as `(a && b)<T>()`, and does the same before `!`.
    fn is_cut_short(&self, node: Node<'_>) -> bool {
        self.source[end(node)..].starts_with(['<', '!'])
    }

    fn class<'t>(&self, body: Node<'t>, around: Surroundings) -> Vec<HookTask<'t>> {
        let around = Surroundings { frame_from: None, in_function: true, ..around };
        let siblings = body.parent().map(children).unwrap_or_default();
        let inherits = siblings.iter().any(|it| it.kind() == "class_heritage");
        let mut tasks = Vec::new();
        // Only a constructor's hook tells how an instance was made.
        if !inherits && !body.has_error() && !children(body).iter().any(|it| self.is_constructor(*it)) {
            let enter = enter(&self.site(body, "c", "constructor"), "this", "[]", around.depth);
            let hook = format!("constructor(){{{enter}{}}}", leave(around.depth, true));
            tasks.push(HookTask::Insert(body.start_byte() + 1, hook));
        }
        tasks.extend(visit_children(body, around));
        tasks
    }

    fn is_constructor(&self, node: Node<'_>) -> bool {
        let name = field(node, "name").map(|name| text(name, self.source).trim_matches(['"', '\'']));
        name == Some("constructor") && node.parent().is_some_and(|parent| parent.kind() == "class_body")
    }

    fn function<'t>(&self, node: Node<'t>, around: Surroundings) -> Vec<HookTask<'t>> {
        let bare = Surroundings { frame_from: None, in_function: true, ..around };
        let Some(body) = field(node, "body") else { return Vec::new() };
        let is_block = body.kind() == "statement_block";
        if is_block && !around.in_function && bindings::is_wrapper(node, self.source) {
            let names = bindings::describe(body, self.source);
            let hook = format!(r#";{PRESENT}&&__alma.load("{}",{names},1);"#, self.path);
            let hook = statements(body).next().map(|first| HookTask::Insert(first.start_byte(), hook));
            return hook.into_iter().chain(visit_children(node, around)).collect();
        }
        let Some(start) = self.start_of_hook(node, body) else { return visit_children(node, bare).collect() };
        let site = self.site(node, &self.flags(node, body), bindings::label(node, self.source));
        let mut tasks = Vec::new();
        let (receiver, arguments) = match node.kind() {
            "arrow_function" => {
                let in_field = node.parent().is_some_and(|it| it.kind().ends_with("field_definition"));
                (if in_field { "this" } else { "void 0" }, self.arguments(node, &site, &mut tasks))
            }
            _ => ("this", "arguments".to_owned()),
        };
        tasks.extend(children(node).into_iter().filter(|it| *it != body).map(|it| HookTask::Visit(it, bare)));
        tasks.extend(omitted_ends(node));
        let inner = Surroundings { depth: around.depth + 1, frame_from: Some(start), in_function: true };
        let frame = format!("$f{}", inner.depth);
        let first = if is_block { statements(body).next().unwrap_or(body) } else { body };
        let enter = format!("{}{};", enter(&site, receiver, &arguments, around.depth), branch(&frame, first));
        if is_block {
            tasks.push(HookTask::Insert(start, format!(";{enter}")));
            tasks.extend(visit_children(body, inner));
            tasks.push(HookTask::Insert(end(body) - 1, leave(around.depth, true)));
        } else {
            tasks.extend([
                HookTask::Insert(start, format!("{{{enter}return {frame}.result=(")),
                HookTask::Visit(body, inner),
                HookTask::Insert(end(body), format!("){}}}", leave(around.depth, false))),
            ]);
        }
        tasks
    }

    /// Where the `try` block of a function's hook opens, if its body can stand in one.
    fn start_of_hook(&self, function: Node<'_>, body: Node<'_>) -> Option<usize> {
        if body.has_error() || self.is_cut_short(body) {
            return None;
        }
        if body.kind() != "statement_block" {
            return Some(body.start_byte());
        }
        let name = |node: Node<'_>| field(node, "name").map(|name| text(name, self.source));
        let functions: Vec<_> = statements(body).filter(|it| is_function(*it)).filter_map(name).collect();
        let distinct: BTreeSet<_> = functions.iter().copied().collect();
        // In a block, a function may not share its name with another or with a `var`.
        let mut variables = descendants(body, |it| !distinct.is_empty() && !is_function(*it))
            .filter(|it| it.kind() == "variable_declaration")
            .flat_map(children)
            .filter_map(name);
        if distinct.len() < functions.len() || variables.any(|name| distinct.contains(name)) {
            return None;
        }
        let is_super = |node: Node<'_>| field(node, "function").is_some_and(|it| it.kind() == "super");
        if !self.is_constructor(function) || !descendants(body, |it| it.kind() != "class_body").any(is_super)
        {
            return Some(statements(body).next().map_or(end(body) - 1, |first| first.start_byte()));
        }
        // Compilers put the fields' initialisers after `super()`, and find it only outside a block.
        let call = statements(body).find(|it| it.named_child(0).is_some_and(is_super))?;
        functions.is_empty().then(|| end(call))
    }

    fn flags(&self, function: Node<'_>, body: Node<'_>) -> String {
        let shares_this = |node: &Node<'_>| !is_function(*node) || node.kind() == "arrow_function";
        let uses_this = descendants(body, shares_this).any(|it| matches!(it.kind(), "this" | "super"));
        let private = bindings::is_marked_private(function, self.source);
        let flags = [(self.is_constructor(function), 'c'), (uses_this, 't'), (private, 'p')];
        flags.into_iter().filter_map(|(holds, flag)| holds.then_some(flag)).collect()
    }

    /// The string that names a function in its hook. The runtime also finds it in the function's text.
    fn site(&self, node: Node<'_>, flags: &str, label: &str) -> String {
        let at = node.start_position();
        format!(r#""@alma:{}:{}:{flags}:{}:{}""#, at.row + 1, at.column, escape(label), self.path)
    }

    /// An arrow function has no `arguments`, so they are put together again from its parameters.
    fn arguments(&self, arrow: Node<'_>, site: &str, tasks: &mut Vec<HookTask<'_>>) -> String {
        let parameters = parameters(arrow);
        for (index, value) in parameters.iter().enumerate().filter_map(|(at, it)| Some((at, default(*it)?))) {
            tasks.push(HookTask::Insert(
                value.start_byte(),
                format!("({PRESENT}&&__alma.omit({site},{index}),"),
            ));
        }
        format!("[{}]", self.rebuild_all(parameters))
    }

    fn rebuild_all(&self, patterns: Vec<Node<'_>>) -> String {
        patterns.into_iter().filter_map(|it| self.rebuild(it)).collect::<Vec<_>>().join(",")
    }

    /// The expression for a value that a pattern would take apart into its present variables.
    fn rebuild(&self, pattern: Node<'_>) -> Option<String> {
        Some(match pattern.kind() {
            "required_parameter" | "optional_parameter" => self.rebuild(field(pattern, "pattern")?)?,
            "assignment_pattern" | "object_assignment_pattern" => self.rebuild(field(pattern, "left")?)?,
            "rest_pattern" => format!("...{}", self.rebuild(*children(pattern).first()?)?),
            "object_pattern" => format!("{{{}}}", self.rebuild_all(children(pattern))),
            "array_pattern" => {
                let parts =
                    pattern.children(&mut pattern.walk()).filter(|it| !it.is_extra()).collect::<Vec<_>>();
                let part =
                    |it: Node<'_>| if it.is_named() { self.rebuild(it) } else { Some(it.kind().into()) };
                parts.into_iter().filter_map(part).collect()
            }
            "pair_pattern" => {
                let key = field(pattern, "key").filter(|key| key.kind() != "computed_property_name")?;
                format!("{}:{}", text(key, self.source), self.rebuild(field(pattern, "value")?)?)
            }
            _ => text(pattern, self.source).to_owned(),
        })
    }
}

fn visit_children(node: Node<'_>, around: Surroundings) -> impl Iterator<Item = HookTask<'_>> {
    children(node).into_iter().map(move |child| HookTask::Visit(child, around))
}

fn parameters(function: Node<'_>) -> Vec<Node<'_>> {
    field(function, "parameters").map_or_else(|| field(function, "parameter").into_iter().collect(), children)
}

fn default(parameter: Node<'_>) -> Option<Node<'_>> {
    field(parameter, "right").or_else(|| field(parameter, "value"))
}

fn omitted_ends(function: Node<'_>) -> impl Iterator<Item = HookTask<'_>> {
    let defaults = parameters(function).into_iter().filter(move |_| function.kind() == "arrow_function");
    defaults.filter_map(default).map(|value| HookTask::Insert(end(value), ")".into()))
}

/// The grammar for TypeScript reads `await f<T>()` as `(await f)<T>()`.
fn whole_operand(mut node: Node<'_>) -> Node<'_> {
    let kinds = ["call_expression", "member_expression", "subscript_expression", "non_null_expression"];
    while let Some(parent) = node.parent() {
        if parent.start_byte() != node.start_byte() || !kinds.contains(&parent.kind()) {
            break;
        }
        node = parent;
    }
    node
}

fn enter(site: &str, receiver: &str, arguments: &str, depth: usize) -> String {
    let parent = if depth > 0 { format!(r#",typeof $f{depth}=="object"&&$f{depth}"#) } else { String::new() };
    format!("var $f{}={PRESENT}?__alma.enter({site},{receiver},{arguments}{parent}):{{}};try{{", depth + 1)
}

fn leave(depth: usize, falls_off: bool) -> String {
    let frame = format!("$f{}", depth + 1);
    let result = if falls_off { format!(";{frame}.result=void 0") } else { String::new() };
    format!("{result}}}finally{{{frame}.left=1}}")
}

fn branch(frame: &str, first: Node<'_>) -> String {
    let at = first.start_position();
    format!("{frame}.branch={}", (at.row + 1) * 1000 + at.column % 1000)
}
