//! The top level of a program: declarations first, then signatures, then function bodies.

use super::copies::CopyKind;
use super::library::Instance;
use super::resolve::Declared;
use super::scope::{Home, Symbol, Variable, defined_twice};
use super::types::{Qualified, Type, TypeId};
use super::{Body, Checker, builtins, tree};
use crate::bytecode::FunctionId;
use crate::diagnostic::Diagnostic;
use crate::host::HostSignature;
use crate::limits;
use crate::syntax::INSTEAD_OF_ARGV;
use crate::syntax::ast::{self, BaseKind, Item};

/// A function of the script.
pub struct Callee<'a, 's> {
    pub definition: &'a ast::Function<'s>,
    /// Missing while the globals are checked, as it may name any type of the file.
    pub signature: Option<Signature>,
    /// The types at hand, if it is a function of the library.
    pub instance: Option<Instance>,
    /// Whether its `int` result is only ever true or false. Known once its body is checked.
    pub returns_truth_as_int: bool,
}

impl<'a, 's> Callee<'a, 's> {
    pub fn new(definition: &'a ast::Function<'s>) -> Self {
        Callee { definition, signature: None, instance: None, returns_truth_as_int: false }
    }
}

#[derive(Clone)]
pub struct Signature {
    pub params: std::rc::Rc<[Qualified]>,
    pub result: TypeId,
}

impl Signature {
    fn types(&self) -> impl Iterator<Item = TypeId> {
        self.params.iter().map(|param| param.ty).chain([self.result])
    }
}

impl<'a, 's> Checker<'a, 's> {
    pub fn check_items(&mut self) {
        for item in self.items {
            self.announce(item);
        }
        for item in self.items {
            if let Item::Declaration(declaration) = item {
                self.declaration(declaration, &mut Vec::new());
            }
        }
        for index in 0..self.callees.len() {
            if let Callee { definition, instance: None, .. } = self.callees[index] {
                self.callees[index].signature = Some(self.signature(definition));
            }
        }
        for item in self.items {
            if let Item::Function(prototype @ ast::Function { body: None, .. }) = item {
                self.check_prototype(prototype);
            }
        }
        // A body may add functions of the library to the list.
        let mut next = 0;
        while let Some(callee) = self.callees.get(next)
            && let Callee { definition, signature: Some(ref signature), instance, .. } = *callee
            && let Some(body) = &definition.body
            && !self.diagnostics.is_full()
        {
            let signature = signature.clone();
            let function = match instance {
                Some(instance) => {
                    self.in_library(instance, |this| this.function(definition, body, signature))
                }
                None => self.function(definition, body, signature),
            };
            self.callees[next].returns_truth_as_int = self.body.returns_truth_as_int();
            self.finish_function(FunctionId(next as u32), function);
            next += 1;
        }
        self.check_orders();
        self.finish_program();
        self.add_initializer();
    }

    /// Adds the function that gives globals the values that need the heap, if any do.
    fn add_initializer(&mut self) {
        let Some(tree::Stmt::Initialize(_, first)) = self.global_values.first() else { return };
        self.program.initializer = Some(FunctionId(self.callees.len() as u32));
        let initializer = tree::Function {
            name: "<globals>".to_owned(),
            span: first.span,
            end: first.span,
            param_count: 0,
            result: TypeId::VOID,
            locals: Vec::new(),
            body: std::mem::take(&mut self.global_values),
            is_library: false,
            for_host: None,
        };
        self.hand_over(FunctionId(self.callees.len() as u32), &initializer, None);
    }

    /// Makes a function or a struct known to the whole file.
    fn announce(&mut self, item: &'a Item<'s>) {
        match item {
            Item::Function(definition) if definition.body.is_some() => {
                self.bind(definition.name, Symbol::Function(FunctionId(self.callees.len() as u32)));
                self.callees.push(Callee::new(definition));
            }
            Item::Function(_) => {}
            Item::Declaration(declaration) => {
                if let BaseKind::Struct(Some(tag), Some(_)) = declaration.base.kind {
                    self.declare_struct(tag);
                }
            }
        }
    }

    pub fn signature(&mut self, function: &ast::Function<'s>) -> Signature {
        let mut result = self.whole_type(&function.result).ty;
        if let Type::Array(..) = self.types.get(result) {
            let error =
                Diagnostic::error(function.result.span, "a function cannot return an array");
            self.report(error.help("return a struct that holds it, or fill a span parameter"));
            result = TypeId::ERROR;
        } else if result != TypeId::VOID
            && self.variable_layout(result, function.result.span).is_none()
        {
            result = TypeId::ERROR;
        }
        if let Some(excess) = function.params.get(limits::PARAMETERS) {
            let message = format!("a function may have at most {} parameters", limits::PARAMETERS);
            self.report(Diagnostic::error(excess.span, message).help("pass a struct"));
        }
        let is_main = function.name.text == "main";
        let returns_status = [TypeId::INT, TypeId::VOID, TypeId::ERROR].contains(&result);
        if is_main && !(returns_status && function.params.is_empty()) {
            let message = "`main` must be `int main()` or `void main()`";
            let help = (!function.params.is_empty()).then(|| INSTEAD_OF_ARGV.to_owned());
            self.report(Diagnostic::error(function.name.span, message).maybe_help(help));
            return Signature {
                params: function.params.iter().map(|_| Qualified::ERROR).collect(),
                result,
            };
        }
        Signature {
            params: function.params.iter().map(|param| self.parameter(param)).collect(),
            result,
        }
    }

    /// The signature, if the host has all of its types.
    fn signature_for_host(&self, signature: &Signature) -> Option<HostSignature> {
        let params = signature.params.iter().map(|param| self.type_for_host(param.ty));
        Some(HostSignature {
            params: params.collect::<Option<_>>()?,
            result: self.type_for_host(signature.result)?,
        })
    }

    /// A parameter that is written as an array is a span.
    fn parameter(&mut self, param: &ast::Type<'s>) -> Qualified {
        let base = self.base_type(&param.base);
        let element = match self.shaped_type(base, &param.shape) {
            Declared::OpenArray(element) => element,
            Declared::Known(declared) => match self.types.get(declared.ty) {
                Type::Array(element, _) => Qualified { ty: element, ..declared },
                _ => {
                    return self
                        .variable_layout(declared.ty, param.span)
                        .map_or(Qualified::ERROR, |_| self.erase(declared));
                }
            },
        };
        Qualified::mutable(self.span_of(self.erase(element), param.span))
    }

    /// A prototype adds nothing, as order does not matter, but it must not contradict.
    fn check_prototype(&mut self, prototype: &ast::Function<'s>) {
        let name = prototype.name;
        let declared = self.signature(prototype);
        let Some(binding) = self.names.get(name.text) else {
            if builtins::lookup(name.text).is_none() && self.host.get(name.text).is_none() {
                let message = format!("`{}` is declared but never defined", name.text);
                self.report(Diagnostic::warning(name.span, message));
            }
            return;
        };
        let definition = binding.name.span;
        let Symbol::Function(id) = binding.meaning else {
            return self.report(defined_twice(binding.name, name.span));
        };
        let Some(defined) = &self.callees[id.index()].signature else { return };
        let has_error = declared.types().chain(defined.types()).any(|ty| ty == TypeId::ERROR);
        if !has_error && !declared.types().eq(defined.types()) {
            let message = format!("this prototype of `{}` differs from its definition", name.text);
            self.report(Diagnostic::error(name.span, message).related(definition, "defined here"));
        }
    }

    fn function(
        &mut self,
        definition: &ast::Function<'s>,
        block: &ast::Block<'s>,
        signature: Signature,
    ) -> tree::Function {
        let (name, result) = (definition.name, signature.result);
        self.body = Body { name: name.text.to_owned(), ..Body::new(result) };
        let mut body = Vec::with_capacity(block.statements.len());
        self.scoped(|this| {
            for (param, &ty) in definition.params.iter().zip(signature.params.iter()) {
                let local = this.new_local(ty.ty);
                if let Some(name) = param.name {
                    this.name_local(local, name, ty.is_const);
                    if this.types.as_struct(ty.ty).is_some() {
                        this.body.copies.add(local, name, CopyKind::Parameter);
                    }
                    let home = Home::Local(local);
                    this.bind(name, Symbol::Variable(Variable { home, ty, known: None }));
                }
            }
            for statement in block.statements {
                this.statement(statement, &mut body);
            }
        });

        let may_fall_off = name.text == "main" || result == TypeId::VOID || result == TypeId::ERROR;
        if self.body.flow.is_reachable() && !may_fall_off {
            let message = format!("`{}` can reach its end without a `return`", name.text);
            let promise = format!("it must return {}", self.quote(result));
            let after_exit = "a call of `exit` does not count as an end: add a `return` after it";
            self.report(
                Diagnostic::error(block.end, message)
                    .label("a path ends here")
                    .related(definition.result.span, promise)
                    .maybe_help(self.body.flow.calls_exit.then(|| after_exit.to_owned())),
            );
        }
        self.check_escapes();
        tree::Function {
            name: match self.instance {
                Some(instance) => format!("{}<{}>", name.text, self.types.name(instance.element)),
                None => name.text.to_owned(),
            },
            span: name.span,
            end: block.end,
            param_count: signature.params.len(),
            result,
            locals: std::mem::take(&mut self.body.locals),
            body,
            is_library: self.instance.is_some(),
            for_host: self.signature_for_host(&signature),
        }
    }
}
