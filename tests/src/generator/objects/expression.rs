//! Expressions. Each has exactly the type that is asked for, and no effect.

use super::{Generator, Place, Type};

impl Generator {
    /// Runs `inside` where no variable may be changed, as in a `const` method or a lambda that copies.
    pub(super) fn read_only<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|this| {
            this.scope.variables.iter_mut().for_each(|variable| variable.is_writable = false);
            inside(this)
        })
    }

    /// Every variable, and the parts of each. None is inside an optional, which could be emptied.
    pub(super) fn places(&mut self) -> Vec<Place> {
        let (mut all, mut next) = (self.scope.variables.clone(), 0);
        while let Some(Place { text, ty, is_writable }) = all.get(next).cloned() {
            let mut add =
                |text: String, ty: &Type| all.push(Place { text, ty: ty.clone(), is_writable });
            match &ty {
                Type::Struct(number) => {
                    (0..)
                        .zip(&self.structs[*number])
                        .for_each(|(at, ty)| add(format!("{text}.f{at}"), ty));
                    if is_writable {
                        add(format!("{text}[0]"), &Type::Int);
                    }
                }
                Type::Ref(number) => add(format!("(*{text})"), &Type::Struct(*number)),
                Type::Holder(held) => add(format!("{text}.get()"), held),
                Type::List(held) => {
                    add(format!("{text}[{} % len({text})]", self.random.usize(..5)), held)
                }
                _ => {}
            }
            next += 1;
        }
        all
    }

    pub(super) fn place(&mut self, fits: impl Fn(&Place) -> bool) -> Option<Place> {
        let fitting: Vec<_> = self.places().into_iter().filter(fits).collect();
        (!fitting.is_empty()).then(|| self.pick(&fitting))
    }

    pub(super) fn value(&mut self, ty: &Type, depth: usize) -> String {
        if (depth == 0 || self.one_in(3))
            && let Some(place) = self.place(|it| it.ty == *ty)
        {
            return place.text;
        }
        let Some(depth) = depth.checked_sub(1) else { return self.new_value(ty, 0) };
        let calls: Vec<_> = self
            .functions
            .iter()
            .filter(|it| it.result == *ty && !it.params[0].1)
            .cloned()
            .collect();
        match self.random.usize(..10) {
            0 => format!(
                "({} ? {} : {})",
                self.condition(depth),
                self.value(ty, depth),
                self.value(ty, depth)
            ),
            1 => format!(
                "either<{ty}>({}, {}, {})",
                self.condition(depth),
                self.value(ty, depth),
                self.value(ty, depth)
            ),
            2 | 3 if !calls.is_empty() => {
                let function = self.pick(&calls);
                let arguments: Vec<_> =
                    function.params.iter().map(|(ty, _)| self.value(ty, depth)).collect();
                format!("{}({})", function.name, arguments.join(", "))
            }
            4 if let Some(optional) =
                self.place(|it| it.ty == Type::Optional(Box::new(ty.clone()))) =>
            {
                format!("{}.value_or({})", optional.text, self.value(ty, depth))
            }
            _ => self.computed(ty, depth),
        }
    }

    fn computed(&mut self, ty: &Type, depth: usize) -> String {
        match (ty, self.random.usize(..8)) {
            (Type::Int | Type::Long | Type::Double, 0 | 1) => {
                format!(
                    "({} {} {})",
                    self.value(ty, depth),
                    self.pick(&["+", "-", "*"]),
                    self.value(ty, depth)
                )
            }
            (Type::Int, 2 | 3) if let Some(place) = self.place(|_| true) => {
                format!("kind({})", place.text)
            }
            (Type::Int, 4)
                if let Some(Place { text, .. }) =
                    self.place(|it| matches!(it.ty, Type::List(_))) =>
            {
                format!("count({text}, [&](const auto &each) {{ return digest(each) % 2 == 0; }})")
            }
            (Type::Int, _) => format!("(int){}", self.value(&Type::Long, depth)),
            (Type::Long, 2) => {
                format!("twice({}, {})", self.callable(depth), self.value(&Type::Int, depth))
            }
            (Type::Long, 3) => {
                format!("{}({})", self.callable(depth), self.value(&Type::Int, depth))
            }
            (Type::Long, 4) if !self.structs.is_empty() => {
                let object = Type::Struct(self.random.usize(..self.structs.len()));
                let argument =
                    if self.one_in(2) { self.value(&Type::Int, depth) } else { String::new() };
                format!("{}.measure({argument})", self.value(&object, depth))
            }
            (Type::Long, 5)
                if let Some(holder) = self.place(|it| matches!(it.ty, Type::Holder(_))) =>
            {
                format!("{}.view([](const auto &held) {{ return digest(held); }})", holder.text)
            }
            (Type::Long, _) => {
                let any = self.place(|_| true).map_or(Type::Int, |place| place.ty);
                format!("digest({})", self.value(&any, depth))
            }
            (Type::Struct(_), 0 | 1) => {
                format!("({} + {})", self.value(ty, depth), self.value(ty, depth))
            }
            (Type::Struct(_), 2) => format!("(-{})", self.value(ty, depth)),
            (Type::Struct(_), 3) => format!("{ty}::make({})", self.value(&Type::Int, depth)),
            _ => self.new_value(ty, depth),
        }
    }

    fn new_value(&mut self, ty: &Type, depth: usize) -> String {
        let number = self.random.i32(0..100);
        match ty {
            Type::Int => number.to_string(),
            Type::Long => format!("1{number}'000'007L"),
            Type::Double => format!("{number}.25"),
            Type::Text => format!("string(\"{}\")", self.pick(&["a", "bb", "ccc"])),
            Type::Enum => format!("Mode::{}", self.pick(&["Off", "Low", "High"])),
            Type::Optional(_) if number < 30 => format!("{ty}{{}}"),
            Type::Optional(held) | Type::Holder(held) => {
                format!("{ty}{{{}}}", self.value(held, depth))
            }
            Type::List(held) => {
                format!("{ty}{{{}, {}}}", self.value(held, depth), self.value(held, 0))
            }
            Type::Ref(number) => format!(
                "(new {}{{{}}})",
                Type::Struct(*number),
                self.value(&Type::Struct(*number), depth)
            ),
            Type::Function => format!("{ty}{{{}}}", self.storable(depth)),
            Type::Variant => format!("Choice{{{}}}", self.alternative(depth)),
            Type::Struct(number) => {
                let fields = self.structs[*number].clone();
                let given = &fields[..self.random.usize(..=fields.len())];
                format!("{ty}{{{}}}", self.values(given, depth))
            }
        }
    }

    fn values(&mut self, types: &[Type], depth: usize) -> String {
        types.iter().map(|ty| self.value(ty, depth)).collect::<Vec<_>>().join(", ")
    }

    fn alternative(&mut self, depth: usize) -> String {
        let tag = self.random.usize(..self.alternatives.len());
        format!("Choice::A{tag}{{{}}}", self.values(&self.alternatives[tag].clone(), depth))
    }

    /// A value that converts to `ty` when it is assigned.
    pub(super) fn convertible(&mut self, ty: &Type, depth: usize) -> String {
        match (ty, self.random.usize(..3)) {
            (Type::Optional(_), 0) => "nullopt".to_owned(),
            (Type::Optional(held), 1) => self.value(held, depth),
            (Type::Variant, 0 | 1) => self.alternative(depth),
            (Type::Function, 0 | 1) => self.storable(depth),
            (Type::Long, 0) => self.value(&Type::Int, depth),
            _ => self.value(ty, depth),
        }
    }

    pub(super) fn condition(&mut self, depth: usize) -> String {
        let ty = self.place(|it| !it.ty.holds_function()).map_or(Type::Int, |place| place.ty);
        let operator = match ty {
            Type::Optional(_) if self.one_in(2) => {
                return format!("{}.has_value()", self.value(&ty, depth));
            }
            Type::Int | Type::Long | Type::Enum | Type::Text | Type::Struct(_) => {
                self.pick(&["<", "==", "!="])
            }
            _ => self.pick(&["==", "!="]),
        };
        format!("{} {operator} {}", self.value(&ty, depth), self.value(&ty, depth))
    }

    /// Anything that takes an `int` and gives a `long`.
    fn callable(&mut self, depth: usize) -> String {
        match self.random.usize(..4) {
            0 | 1 if !self.scope.lambdas.is_empty() => self.pick(&self.scope.lambdas.clone()),
            2 => self.value(&Type::Function, depth),
            _ => self.lambda(depth),
        }
    }

    /// A lambda that may borrow.
    pub(super) fn lambda(&mut self, depth: usize) -> String {
        if self.scope.variables.is_empty() {
            return "named".to_owned();
        }
        let (name, capture, param) =
            (self.new_name("x"), self.pick(&["=", "&"]), self.pick(&["int", "auto"]));
        let body = |this: &mut Self| {
            this.add_variable(&name, Type::Int, false);
            this.value(&Type::Long, depth)
        };
        let body = if capture == "=" { self.read_only(body) } else { self.scoped(body) };
        format!("[{capture}]({param} {name}) {{ return {body} + {name}; }}")
    }

    /// What a `function` can hold. It calls at most one other, so a chain of them takes linear time.
    fn storable(&mut self, depth: usize) -> String {
        if !self.scope.may_store_lambdas || self.one_in(5) {
            return "named".to_owned();
        }
        let functions: Vec<_> =
            self.scope.variables.iter().filter(|it| it.ty == Type::Function).cloned().collect();
        let name = self.new_name("x");
        let inner = if functions.is_empty() {
            name.clone()
        } else {
            format!("{}({name})", self.pick(&functions).text)
        };
        self.read_only(|this| {
            this.scope.lambdas.clear();
            this.scope.variables.retain(|variable| !variable.ty.holds_function());
            this.add_variable(&name, Type::Int, false);
            format!("[=](int {name}) {{ return {} + {inner}; }}", this.value(&Type::Long, depth))
        })
    }
}
