//! Writes the statements and expressions of one function, or of one stretch of file-level code.

use crate::dice::Dice;
use crate::grammar::{INT, Kind, words};

/// How deeply expressions nest.
const DEPTH: usize = 2;
/// No loop goes round more often.
const MOST_TURNS: usize = 5;

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub kind: &'static Kind,
    /// False for what bounds a loop or a recursion.
    pub is_assignable: bool,
}

/// A function or a method that later ones may call.
#[derive(Clone)]
pub struct Routine {
    pub name: String,
    pub is_method: bool,
    /// Then a first parameter, `depth`, comes before `parameters`.
    pub is_recursive: bool,
    pub parameters: Vec<&'static Kind>,
    /// The others have defaults.
    pub required: usize,
    pub result: Option<&'static Kind>,
    /// About how many statements a call may run.
    pub cost: usize,
}

/// What some code can use.
#[derive(Clone, Default)]
pub struct Scope {
    pub kinds: Vec<&'static Kind>,
    pub variables: Vec<Variable>,
    pub routines: Vec<Routine>,
    /// The percentage of choices that may raise an error.
    pub risk: usize,
}

impl Scope {
    pub fn kind(&self, name: &str) -> Option<&'static Kind> {
        self.kinds.iter().copied().find(|kind| kind.name == name)
    }

    pub fn add(&mut self, name: impl Into<String>, kind: &'static Kind, is_assignable: bool) {
        self.variables.push(Variable { name: name.into(), kind, is_assignable });
    }

    fn can_fill(&self, template: &str) -> bool {
        let mut holes = template.split(['$', '@']).skip(1);
        holes.all(|rest| self.kind(split_name(rest).0).is_some())
    }
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_lowercase()).unwrap_or(text.len()))
}

pub struct Body<'a> {
    pub dice: &'a mut Dice,
    pub scope: Scope,
    /// The function that is being written, if it may return early.
    pub routine: Option<Routine>,
    pub may_wait: bool,
    /// Starts the name of each new variable. Those at file level must differ from step to step.
    pub prefix: String,
    /// About how many statements the code so far may run.
    pub cost: usize,
    pub text: String,
    /// No loop or call may take the cost past this.
    allowance: usize,
    /// How often the loops around the current statement may run it.
    turns: usize,
    loops: usize,
    indent: usize,
    names: usize,
}

impl<'a> Body<'a> {
    pub fn new(dice: &'a mut Dice, scope: Scope, allowance: usize) -> Body<'a> {
        Body {
            dice,
            scope,
            routine: None,
            may_wait: false,
            prefix: "v".into(),
            cost: 1,
            text: String::new(),
            allowance,
            turns: 1,
            loops: 0,
            indent: 1,
            names: 0,
        }
    }

    /// Fills a template, and adds it as a line.
    pub fn line(&mut self, template: &str) {
        let line = self.fill(template, DEPTH);
        self.text.extend(std::iter::repeat_n("    ", self.indent).chain([&*line, "\n"]));
    }

    pub fn fill(&mut self, template: &str, depth: usize) -> String {
        let (mut text, mut rest) = (String::new(), template);
        while let Some(at) = rest.find(['$', '@', '#']) {
            let (name, after) = split_name(&rest[at + 1..]);
            text += &rest[..at];
            match (&rest[at..=at], self.scope.kind(name)) {
                ("#", _) => text += self.dice.pick(words(name)),
                ("$", Some(kind)) => text += &self.expression(kind, depth),
                (_, Some(kind)) => text += &self.place(kind, depth),
                (_, None) => panic!("`{template}` needs the kind `{name}`"),
            }
            rest = after;
        }
        text + rest
    }

    /// One of the templates that the scope can fill.
    fn choose(&mut self, safe: &[&'static str], risky: &[&'static str]) -> Option<&'static str> {
        let templates =
            if !risky.is_empty() && self.dice.percent(self.scope.risk) { risky } else { safe };
        let fits = |template: &&str| self.scope.can_fill(template);
        self.dice.pick_where(templates, fits).or_else(|| self.dice.pick_where(safe, fits)).copied()
    }

    fn expression(&mut self, kind: &'static Kind, depth: usize) -> String {
        let formula = |body: &mut Self, depth| {
            let template = body.choose(kind.expressions, kind.risky_expressions)?;
            Some(body.fill(template, depth))
        };
        if kind.spelling.is_empty() {
            return formula(self, depth.saturating_sub(1)).expect("a basic template always fits");
        }
        let compound = match self.dice.below(10) {
            _ if depth == 0 => None,
            0..5 => formula(self, depth - 1),
            5 => self.call(Some(kind), depth - 1),
            6 | 7 => Some(self.place(kind, depth)),
            _ => None,
        };
        compound.unwrap_or_else(|| {
            let wants_variable = kind.literals.is_empty() || self.dice.percent(70);
            let variable = wants_variable.then(|| self.variable(kind, false)).flatten();
            variable.unwrap_or_else(|| self.literal(kind))
        })
    }

    pub fn literal(&mut self, kind: &Kind) -> String {
        let template = self.dice.pick(kind.literals);
        self.fill(template, 0)
    }

    fn variable(&mut self, kind: &Kind, to_assign: bool) -> Option<String> {
        let fits = |it: &Variable| it.kind.name == kind.name && (it.is_assignable || !to_assign);
        self.dice.pick_where(&self.scope.variables, fits).map(|it| it.name.clone())
    }

    fn place(&mut self, kind: &Kind, depth: usize) -> String {
        let is_part = kind.spelling.is_empty() || depth > 0 && self.dice.percent(40);
        match is_part.then(|| self.choose(kind.places, &[])).flatten() {
            Some(template) => self.fill(template, depth.saturating_sub(1)),
            None => self.variable(kind, true).expect("every kind has a global"),
        }
    }

    /// A call that gives this kind, or any call, if one is cheap enough.
    fn call(&mut self, result: Option<&Kind>, depth: usize) -> Option<String> {
        let fits = |routine: &Routine| {
            result.is_none_or(|kind| routine.result.is_some_and(|it| it.name == kind.name))
                && self.cost + self.turns * routine.cost <= self.allowance
        };
        let routine = self.dice.pick_where(&self.scope.routines, fits)?.clone();
        self.cost += self.turns * routine.cost;
        let receiver = if routine.is_method { self.fill("$object.", depth) } else { String::new() };
        let arguments = self.arguments(&routine, "$int & 3", depth).join(", ");
        Some(format!("{receiver}{}({arguments})", routine.name))
    }

    /// `levels` is the template for how deep a recursive routine goes.
    pub fn arguments(&mut self, routine: &Routine, levels: &str, depth: usize) -> Vec<String> {
        let mut arguments = Vec::from_iter(routine.is_recursive.then(|| self.fill(levels, 0)));
        let count = self.dice.between(routine.required, routine.parameters.len());
        for &kind in &routine.parameters[..count] {
            let converts = matches!(kind.name, "int" | "float" | "bool" | "string");
            arguments.push(match converts && self.dice.percent(25) {
                true => self.fill("$number", depth),
                false => self.expression(kind, depth),
            });
        }
        arguments
    }

    /// A kind that a variable can have.
    pub fn any_kind(&mut self) -> &'static Kind {
        if self.dice.percent(25) {
            return &INT;
        }
        self.dice.pick_where(&self.scope.kinds, |kind| !kind.spelling.is_empty()).unwrap()
    }

    pub fn initialiser(&mut self, kind: &'static Kind, depth: usize) -> String {
        match kind.initialiser {
            "" => self.expression(kind, depth),
            template => self.fill(template, 0),
        }
    }

    fn new_name(&mut self) -> String {
        self.names += 1;
        format!("{}{}", self.prefix, self.names)
    }

    pub fn declaration(&mut self) {
        let (kind, name) = (self.any_kind(), self.new_name());
        // A declaration may be skipped, and the other kinds are of no use with their defaults.
        let has_default = matches!(kind.name, "int" | "float" | "bool" | "string" | "vector");
        let value = match has_default && self.dice.percent(15) {
            true => String::new(),
            false => format!(" = {}", self.initialiser(kind, DEPTH)),
        };
        self.line(&format!("{} {name}{value};", kind.spelling));
        if has_default || self.indent == 1 {
            self.scope.add(name, kind, true);
        }
    }

    pub fn statements(&mut self, count: usize) {
        (0..count).for_each(|_| self.statement());
    }

    fn statement(&mut self) {
        self.cost += self.turns;
        let may_nest = self.indent < 4 && self.cost < self.allowance;
        let may_loop = may_nest && self.cost + 2 * MOST_TURNS * self.turns <= self.allowance;
        match self.dice.below(24) {
            0..3 if may_nest => self.branch(),
            3 if may_nest => self.switch(),
            4..7 if may_loop => self.counted_loop(),
            7 | 8 if may_loop => self.walk(),
            9 | 10 if self.loops > 0 => {
                let jump = self.dice.pick(&["if ($bool) break;", "if ($bool) continue;"]);
                self.line(jump);
            }
            11 if self.routine.is_some() => {
                let exit = self.exit();
                self.line(&format!("if ($bool && ++gClock % 3 == 0) {exit}"));
            }
            12 => self.declaration(),
            13..16 if self.may_wait => {
                let wait = self.dice.pick(&["Wait(10);", "@int #assign $int + Pause($int);"]);
                self.line(wait);
            }
            16 | 17 => match self.call(None, DEPTH - 1) {
                Some(call) => self.line(&format!("{call};")),
                None => self.simple_statement(),
            },
            _ => self.simple_statement(),
        }
    }

    fn simple_statement(&mut self) {
        let kind = self.dice.pick(&self.scope.kinds);
        let template = self.choose(kind.statements, kind.risky_statements);
        let template = template.or_else(|| self.choose(INT.statements, INT.risky_statements));
        self.line(template.expect("a basic template always fits"));
    }

    /// The template of a `return` statement.
    pub fn exit(&mut self) -> String {
        match self.routine.as_ref().and_then(|routine| routine.result) {
            None => "return;".into(),
            Some(kind) if matches!(kind.name, "int" | "float") && self.dice.percent(25) => {
                "return $number;".into()
            }
            Some(kind) => format!("return ${};", kind.name),
        }
    }

    fn block(&mut self) {
        self.indent += 1;
        let count = self.dice.between(1, 3);
        self.statements(count);
        self.indent -= 1;
    }

    fn branch(&mut self) {
        let head = self.dice.pick(&["if ($bool) {", "if ($bool) {", "if ($number) {"]);
        self.line(head);
        self.block();
        if self.dice.percent(40) {
            self.line("} else {");
            self.block();
        }
        self.line("}");
    }

    fn switch(&mut self) {
        let head =
            self.dice.pick(&["switch ($index) {", "switch ($int % 4) {", "switch ($number) {"]);
        self.line(head);
        // Filled now, so that it names no variable that an earlier case declares.
        let computed = self.fill("case ($int):", DEPTH);
        let mut labels = ["case 0:", "case 1:", "case -1:", "case kThree:", &computed, "default:"];
        self.dice.shuffle(&mut labels);
        for label in &labels[..self.dice.between(2, 4)] {
            self.line(label);
            self.indent += 1;
            self.statement();
            if self.dice.percent(70) {
                self.line("break;");
            }
            self.indent -= 1;
        }
        self.line("}");
    }

    fn counted_loop(&mut self) {
        let (i, n) = (self.new_name(), self.dice.between(2, MOST_TURNS));
        let mut tail = "}".to_owned();
        let head = match self.dice.below(9) {
            0 => format!("for (int {i} = {n}; {i} > 0; --{i}) {{"),
            1 => format!("for (int {i} = 0; {i} <= $index; {i}++) {{"),
            2 => format!("for (int {i} = -3; {i} < {n} && $bool; {i} += 2) {{"),
            3 => format!("int {i} = {n}; while ({i}--) {{"),
            // The counter wraps round.
            4 => format!("for (int {i} = 2147483645; {i} > 0; ++{i}) {{"),
            5 => {
                tail = format!("}} while (++{i} < {n});");
                format!("int {i}; {i} = 0; do {{")
            }
            6 => format!("for (int {i} = 0, {i}_end = $index; {i} < {i}_end; ++{i}) {{"),
            _ => format!("for (int {i} = 0; {i} < {n}; ++{i}) {{"),
        };
        self.turns *= MOST_TURNS;
        self.line(&head);
        self.scope.add(i, &INT, false);
        self.finish_loop(&tail);
    }

    fn walk(&mut self) {
        let Some(&container) = self.dice.pick_where(&self.scope.kinds, |it| it.walk.is_some())
        else {
            return self.counted_loop();
        };
        let (key, item) = container.walk.unwrap();
        let [key, item] = [key, item].map(|name| self.scope.kind(name).unwrap());
        let (name, has_key) = (self.new_name(), self.dice.percent(40));
        let keyed = if has_key { format!("{} {name}_key, ", key.spelling) } else { String::new() };
        // What the body adds is visited too, so only a count makes sure that the walk ends.
        self.line(&format!("int {name}_turns = 0;"));
        self.line(&format!("foreach ({keyed}{} {name} : ${}) {{", item.spelling, container.name));
        self.line(&format!("    if (++{name}_turns > {MOST_TURNS}) break;"));
        let known = self.scope.variables.len();
        if has_key {
            self.scope.add(format!("{name}_key"), key, true);
        }
        self.scope.add(name, item, true);
        self.turns *= MOST_TURNS;
        self.finish_loop("}");
        if item.name == "object" {
            // It is null if the set was empty.
            self.scope.variables.truncate(known);
        }
    }

    fn finish_loop(&mut self, tail: &str) {
        self.loops += 1;
        self.block();
        self.loops -= 1;
        self.turns /= MOST_TURNS;
        self.line(tail);
    }

    /// Prints the variables from this position on.
    pub fn show(&mut self, first: usize) {
        let show = |it: &Variable| it.kind.shown.replace('_', &it.name);
        let shown: Vec<String> = self.scope.variables[first..].iter().map(show).collect();
        self.line(&format!("Print({});", shown.join(", \" \", ")));
    }
}
