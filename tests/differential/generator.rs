//! Makes a random, well-formed program from a seed.
//!
//! Every program ends soon. Loops have counters that nothing else assigns, a routine calls only
//! earlier ones, and recursion counts a parameter down. What hooks, ripples and function values
//! reach is *quiet*: it uses no object but `self`, and no function value.

use std::fmt;

use crate::body::{Body, Routine, Scope};
use crate::dice::Dice;
use crate::grammar::{BASIC, BOOL, FLOAT, INT, Kind, LEAF, words};
use crate::optional::OPTIONAL;

/// The limit on calls in progress that programs expect. It is low, so that reaching it is cheap.
pub const CALL_DEPTH: usize = 32;

/// Starts the line that says how a call under `Try` went.
pub const TRIED: &str = "tried: ";

/// About how many statements a call may run.
const ALLOWANCE: usize = 80;

/// What the host does. It must provide `HostExec(text)` and `Bits(float)`.
pub enum Step {
    Exec(String),
    Update(f64),
    /// Turns the tier that is being tested off, or on again.
    UseTier(bool),
}

pub struct Program {
    pub steps: Vec<Step>,
    pub has_objects: bool,
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.steps.iter().enumerate().try_for_each(|(index, step)| match step {
            Step::Exec(text) => write!(f, "// step{index}\n{text}"),
            Step::Update(ms) => writeln!(f, "// step{index}\nTick({ms});"),
            Step::UseTier(is_on) => writeln!(f, "// step{index}: the tier is on: {is_on}"),
        })
    }
}

pub fn generate(seed: u64) -> Program {
    let mut generator = Generator::new(seed);
    let mut steps = vec![Step::Exec(generator.definitions())];
    steps.push(Step::Exec(generator.rounds()));
    for _ in 0..generator.dice.between(1, 2) {
        generator.add_episode(&mut steps);
    }
    steps.push(Step::Exec("Show();\n".into()));
    Program { steps, has_objects: generator.has_objects() }
}

/// One hot loop, which has run before the tier is turned on. It takes a fraction of the time, since
/// little is compiled, and seldom twice.
pub fn generate_small(seed: u64) -> Program {
    let mut generator = Generator::new(seed);
    let definitions = generator.definitions() + &generator.small_loop();
    let run = || Step::Exec("Loop();\n".into());
    let steps = vec![
        Step::UseTier(false),
        Step::Exec(definitions),
        run(),
        Step::Exec("Repair();\n".into()),
        Step::UseTier(true),
        run(),
        Step::UseTier(false),
        Step::Exec("Show();\n".into()),
    ];
    Program { steps, has_objects: generator.has_objects() }
}

struct Generator {
    dice: Dice,
    /// The globals, and the routines so far.
    scope: Scope,
    /// How many stretches of file-level code there are so far.
    stretches: usize,
}

impl Generator {
    fn new(seed: u64) -> Generator {
        let mut dice = Dice::new(seed);
        let risk = dice.pick(&[0, 0, 2, 5, 15]);
        let mut scope = Scope { kinds: BASIC.to_vec(), risk, ..Scope::default() };
        let variety = dice.pick(&[10, 30, 50]);
        for &kind in OPTIONAL {
            // Much depends on objects, and some kinds on others.
            let bonus = if kind.name == "object" || !kind.needs.is_empty() { 20 } else { 0 };
            if dice.percent(variety + bonus) && kind.needs.iter().all(|it| scope.kind(it).is_some())
            {
                scope.kinds.push(kind);
            }
        }
        Generator { dice, scope, stretches: 0 }
    }

    fn has_objects(&self) -> bool {
        self.scope.kind("object").is_some()
    }

    /// The kinds that have a global and a member each.
    fn stored_kinds(&self) -> Vec<&'static Kind> {
        self.scope.kinds.iter().copied().filter(|kind| !kind.spelling.is_empty()).collect()
    }

    fn body(&mut self) -> Body<'_> {
        Body::new(&mut self.dice, self.scope.clone(), ALLOWANCE)
    }

    /// Fills a template with nothing but literals.
    fn constant(&mut self, write: impl FnOnce(&mut Body) -> String) -> String {
        let scope = Scope { kinds: self.scope.kinds.clone(), ..Scope::default() };
        write(&mut Body::new(&mut self.dice, scope, 0))
    }

    fn quiet_scope(&self) -> Scope {
        let mut scope = self.scope.clone();
        scope.kinds.retain(|kind| !matches!(kind.name, "object" | "set" | "function" | "bell"));
        scope.routines.clear();
        scope
    }

    fn with_self(&self, mut scope: Scope) -> Scope {
        for kind in self.stored_kinds() {
            scope.add(format!("self.my_{}", kind.name), kind, true);
        }
        if let Some(object) = scope.kind("object") {
            scope.add("self", object, false);
        }
        scope
    }

    fn definitions(&mut self) -> String {
        let mut text = self.globals();
        text += &self.leaf("Left");
        text += &self.leaf("Right");
        if self.has_objects() {
            text += &self.classes();
        }
        for index in 0..self.dice.between(2, 3) {
            text += &self.new_routine(index);
        }
        text += "int Pause(int n) { Wait(n & 15); return n + 1; }\n";
        text += &self.show();
        text += &self.repair();

        // Hot code calls this now and then, and finds its own callers redefined.
        text += "int gPatches;\nvoid Patch() { switch (gPatches++) {\n";
        for index in 0..self.dice.below(3) {
            text += &format!("case {index}: HostExec(`{}`); break;\n", self.redefinition());
        }
        text + "} }\n"
    }

    fn globals(&mut self) -> String {
        let preludes = self.scope.kinds.iter().map(|kind| kind.prelude).filter(|it| !it.is_empty());
        let mut text: String = preludes.flat_map(|prelude| [prelude, "\n"]).collect();
        for kind in self.stored_kinds() {
            let name = format!("g{}{}", kind.name[..1].to_uppercase(), &kind.name[1..]);
            let value = self.constant(|body| body.initialiser(kind, 0));
            text += &format!("{} {name} = {value};\n", kind.spelling);
            self.scope.add(name, kind, true);
        }
        text
    }

    /// A small, quiet function of one number. Its types change when it is redefined.
    fn leaf(&mut self, name: &str) -> String {
        let mut scope = self.quiet_scope();
        let [result, parameter] = [(); 2].map(|()| self.dice.pick(&[&INT, &FLOAT]));
        scope.add("n", parameter, true);
        scope.kinds.retain(|kind| kind.name != "leaf");
        let mut body = Body::new(&mut self.dice, scope, 0);
        let count = body.dice.below(2);
        body.statements(count);
        body.line(&format!("return n #arithmetic ${};", result.name));
        format!("{} {name}({} n = 4) {{\n{}}}\n", result.spelling, parameter.spelling, body.text)
    }

    /// Four classes whose members share their names, but not their positions or all their types.
    fn classes(&mut self) -> String {
        let mut text = "void Base::OnCreate() : CScriptObject {\n".to_owned();
        for (spelling, name, value) in self.members() {
            text += &format!("    {spelling} self.{name} = {value};\n");
        }
        text += "}\nclass Stranger : CInstance {\n";
        for (spelling, name, value) in self.members() {
            text += &format!("    {spelling} {name} = {value};\n");
        }
        text +=
            "}\nvoid Child::OnCreate() : Base { int self.extra = 1; }\nclass Heir : Child { }\n";
        for class in ["Base", "Stranger"] {
            text += &self.mixed_method(class);
        }
        for _ in 0..self.dice.below(3) {
            text += &self.hook();
        }
        text
    }

    fn members(&mut self) -> Vec<(&'static str, String, String)> {
        let mut members: Vec<_> =
            self.stored_kinds().into_iter().map(|it| (it, format!("my_{}", it.name))).collect();
        members.push((self.dice.pick(&[&INT, &FLOAT, &BOOL]), "mixed".into()));
        members.push((self.body().any_kind(), "odd".into()));
        self.dice.shuffle(&mut members);
        let declare = |(kind, name): (&'static Kind, String)| {
            (kind.spelling, name, self.constant(|body| body.initialiser(kind, 0)))
        };
        members.into_iter().map(declare).collect()
    }

    /// A quiet method whose result has another type from class to class.
    fn mixed_method(&mut self, class: &str) -> String {
        let result = self.dice.pick(&[&INT, &FLOAT, &BOOL]).spelling;
        let value = self.dice.pick(&["self.mixed", "self.my_int + n", "self.my_float * n", "n"]);
        format!("{result} {class}::Mixed(int n = 2) {{ return {value}; }}\n")
    }

    fn hook(&mut self) -> String {
        let head = self.dice.pick(&[
            "Heir::OnCreate()",
            "Stranger::OnCreate()",
            "Base::OnDestroy()",
            "Child::OnDestroy()",
            "Stranger::OnDestroy()",
            "Stranger::OnStep(float dt)",
        ]);
        let scope = self.with_self(self.quiet_scope());
        let mut body = Body::new(&mut self.dice, scope, 0);
        body.statements(2);
        format!("void {head} {{\n{}}}\n", body.text)
    }

    fn new_routine(&mut self, index: usize) -> String {
        let is_method = self.has_objects() && self.dice.percent(50);
        let mut body = self.body();
        let parameters: Vec<_> = (0..body.dice.below(4)).map(|_| body.any_kind()).collect();
        let may_default = |kind: &&&Kind| matches!(kind.name, "int" | "float" | "bool" | "string");
        let defaults = parameters.iter().rev().take_while(may_default).count();
        let mut routine = Routine {
            name: format!("{}{index}", if is_method { "Method" } else { "Function" }),
            is_method,
            is_recursive: body.dice.percent(20),
            required: parameters.len() - body.dice.between(0, defaults),
            parameters,
            result: body.dice.percent(85).then(|| body.any_kind()),
            cost: 0,
        };
        let mut owners = if is_method { vec!["Base", "Stranger"] } else { vec![""] };
        if is_method && self.dice.percent(60) {
            owners.push(self.dice.pick(&["Child", "Heir"]));
        }
        let mut text = String::new();
        for owner in owners {
            let (definition, cost) = self.define(&routine, owner, self.scope.routines.len());
            text += &definition;
            routine.cost = routine.cost.max(cost);
        }
        self.scope.routines.push(routine);
        text
    }

    /// The text and the cost of a definition that may call the first `callees` routines.
    fn define(&mut self, routine: &Routine, owner: &str, callees: usize) -> (String, usize) {
        let mut scope = self.scope.clone();
        scope.routines.truncate(callees);
        if routine.is_method {
            scope = self.with_self(scope);
        }
        let first_local = scope.variables.len();
        let (mut declared, mut passed) = (Vec::new(), Vec::new());
        if routine.is_recursive {
            scope.add("depth", &INT, false);
            declared.push("int depth".to_owned());
            // An inherited body that recursed too would multiply the calls.
            passed.push("0".to_owned());
        }
        for (index, &kind) in routine.parameters.iter().enumerate() {
            let mut declaration = format!("{} p{index}", kind.spelling);
            if index >= routine.required {
                declaration += " = ";
                declaration += self.dice.pick(&["0", "3", "-1.5", "true"]);
            }
            declared.push(declaration);
            passed.push(format!("p{index}"));
            scope.add(format!("p{index}"), kind, true);
        }

        let runs = if routine.is_recursive { 4 } else { 1 };
        let mut body = Body::new(&mut self.dice, scope, ALLOWANCE / runs);
        body.routine = Some(routine.clone());
        // Short routines are the ones that get inlined.
        let size = body.dice.pick(if routine.is_method { &[0, 1, 2] } else { &[0, 2, 4] });
        (0..size.min(2)).for_each(|_| body.declaration());
        body.statements(size);
        if routine.is_method && matches!(owner, "Child" | "Heir") && body.dice.percent(75) {
            let parent = body.dice.pick(&["super", "Base"]);
            body.line(&keep(
                routine,
                &format!("{parent}::{}({})", routine.name, passed.join(", ")),
            ));
        }
        if routine.is_recursive {
            let receiver = if routine.is_method { "$object." } else { "" };
            let arguments = body.arguments(routine, "depth - 1", 1).join(", ");
            let call = keep(routine, &format!("{receiver}{}({arguments})", routine.name));
            body.line(&format!("if (depth > 0) {call}"));
        }
        body.statements(size / 2);
        if size > 0 && body.dice.percent(50) {
            body.show(first_local);
        }
        let exit = body.exit();
        body.line(&exit);

        let result = routine.result.map_or("void", |kind| kind.spelling);
        let owner = if routine.is_method { format!("{owner}::") } else { String::new() };
        let head = format!("{result} {owner}{}({})", routine.name, declared.join(", "));
        (format!("{head} {{\n{}}}\n", body.text), body.cost * runs)
    }

    fn redefinition(&mut self) -> String {
        let class = self.dice.pick(words("class"));
        match self.dice.below(10) {
            0 | 1 => {
                let name = self.dice.pick(LEAF.expressions);
                self.leaf(name)
            }
            2 => "float sqrt(float x) { return x + 1; }\nfloat floor(int x) { return x; }\n".into(),
            3 if self.has_objects() => self.hook(),
            4 if self.has_objects() => self.mixed_method(class),
            _ => {
                let index = self.dice.below(self.scope.routines.len());
                let mut routine = self.scope.routines[index].clone();
                // Callers that were compiled for one type must now convert to the other.
                for kind in &mut routine.parameters {
                    if matches!(kind.name, "int" | "float") {
                        *kind = self.dice.pick(&[&INT, &FLOAT]);
                    }
                }
                self.define(&routine, class, index).0
            }
        }
    }

    /// A function that prints all the state there is.
    fn show(&mut self) -> String {
        let members = self.has_objects().then(|| self.stored_kinds());
        let mut body = self.body();
        body.scope.add("gSum", &INT, false);
        body.show(0);
        if let Some(kinds) = members {
            let first = body.scope.variables.len();
            for kind in kinds {
                body.scope.add(format!("o.my_{}", kind.name), kind, false);
            }
            body.scope.add("o.mixed", &INT, false);
            body.line("foreach (object o : gCrowd) if (o)");
            body.show(first);
        }
        format!("void Show() {{\n{}}}\n", body.text)
    }

    /// A function that replaces dead objects, so that one `destroy` does not fail every later call.
    fn repair(&mut self) -> String {
        if !self.has_objects() {
            return "void Repair() { }\n".into();
        }
        let mut body = self.body();
        for slot in words("slot") {
            body.line(&format!("if (!gCrowd[{slot}]) gCrowd[{slot}] = create #class();"));
        }
        body.line("foreach (object o : gCrowd) if (!o.my_object) o.my_object = gCrowd[#slot];");
        body.line("if (!gObject) gObject = gCrowd[#slot];");
        if body.scope.kind("set").is_some() {
            body.line("if (gSet.Used() < 2) foreach (o : gCrowd) gSet.AddObject(o);");
        }
        if body.scope.kind("function").is_some() {
            body.line("foreach (o : gCrowd) if (!o.my_function) o.my_function = Left;");
            body.line("if (!gFunction) gFunction = Right;");
        }
        format!("void Repair() {{\n{}}}\nRepair();\n", body.text)
    }

    fn file_level(&mut self, allowance: usize) -> Body<'_> {
        self.stretches += 1;
        let mut body = Body::new(&mut self.dice, self.scope.clone(), allowance);
        body.prefix = format!("g{}_", self.stretches);
        body
    }

    /// Calls every routine until it is hot, and goes on after errors.
    fn rounds(&mut self) -> String {
        let mut body = self.body();
        body.scope.add("turn", &INT, false);
        let (mut text, mut tries) = (String::new(), String::new());
        for routine in body.scope.routines.clone() {
            let receiver = if routine.is_method { "gCrowd[turn / 3 & 3]." } else { "" };
            let arguments = body.arguments(&routine, "turn & 3", 1).join(", ");
            let name = &routine.name;
            let call = keep(&routine, &format!("{receiver}{name}({arguments})"));
            text += &format!("void Call{name}(int turn) {{ {call} }}\n");
            tries += &format!("    Print(\"{TRIED}\", Try(Call{name}, turn));\n");
        }
        // Floats that went infinite would stay so, and hide what follows.
        let stir = "gInt += turn; gFloat = turn * 0.3 - 2; if (turn == 15) Patch();";
        let count = body.dice.between(18, 26);
        format!(
            "{text}void Round(int turn) {{\n    Try(Repair); {stir}\n{tries}    \
             if (turn % 8 == 7) Show(); else Print(gSum, \" \", gInt, \" \", Bits(gFloat));\n}}\n\
             for (int gTurn = 0; gTurn < {count}; ++gTurn) Round(gTurn);\n"
        )
    }

    /// Something more for the host to do once the routines are hot.
    fn add_episode(&mut self, steps: &mut Vec<Step>) {
        match self.dice.below(5) {
            0 => {
                steps.push(Step::Exec(self.redefinition()));
                steps.push(Step::Exec(
                    "for (gTurn = 0; gTurn < 14; ++gTurn) Round(gTurn);\n".into(),
                ));
            }
            1 => steps.push(Step::Exec(self.long_loop())),
            2 => steps.push(Step::Exec(self.dive())),
            _ => {
                steps.push(Step::Exec(self.tasks()));
                for tick in 0..10 {
                    if tick == 7 && self.dice.percent(50) {
                        steps.push(Step::Exec(self.redefinition()));
                    }
                    steps.push(Step::Update(16.0));
                }
            }
        }
    }

    /// A loop that gets hot while it runs, with no `Try` to hide the call stack of an error.
    fn long_loop(&mut self) -> String {
        let mut body = self.file_level(ALLOWANCE);
        body.scope.add("gTurn", &INT, false);
        body.statements(3);
        body.show(0);
        format!("for (gTurn = 0; gTurn < 18; ++gTurn) {{\n    Repair();\n{}}}\n", body.text)
    }

    fn small_loop(&mut self) -> String {
        let mut body = Body::new(&mut self.dice, self.scope.clone(), 8);
        body.scope.add("turn", &INT, false);
        body.line("for (int turn = 0; turn < 6; ++turn) {");
        body.statements(2);
        body.line("}");
        format!("void Loop() {{\n{}}}\n", body.text)
    }

    /// Calls a routine ever closer to the limit on depth, which inlined calls must count towards.
    fn dive(&mut self) -> String {
        let name = &self.scope.routines[self.dice.below(self.scope.routines.len())].name;
        format!(
            "int Dive(int n) {{ if (n > 0) return Dive(n - 1) + 1; Call{name}(gTurn); return 0; }}\n\
             for (gTurn = {}; gTurn <= {CALL_DEPTH}; ++gTurn) {{ Repair(); Print(Dive(gTurn)); }}\n",
            CALL_DEPTH - 10
        )
    }

    fn tasks(&mut self) -> String {
        let mut body = self.body();
        let first_local = body.scope.variables.len();
        body.scope.add("turn", &INT, false);
        body.may_wait = true;
        body.declaration();
        body.declaration();
        body.line("for (; turn < 9; ++turn) {");
        body.statements(3);
        body.line("Wait(5);");
        body.show(first_local);
        body.line("}");
        format!(
            "void Task(int turn) {{\n{}}}\nRepair(); Start(Task, 0); Start(Task, 2);\n",
            body.text
        )
    }
}

/// A statement that makes a call, and lets its result show.
fn keep(routine: &Routine, call: &str) -> String {
    match routine.result.map(|kind| kind.name) {
        None => format!("{call};"),
        Some("int" | "bool") => format!("gSum = gSum * 31 + {call};"),
        Some("float") => format!("gSum = gSum * 31 + Bits({call});"),
        Some(_) => format!("Print({call});"),
    }
}
