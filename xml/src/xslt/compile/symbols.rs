//! The names that a style sheet declares. They are gathered first, since a use may come earlier.

use std::ops::Range;

use hashbrown::HashMap;

use super::Compiled;
use super::element::Element;
use crate::QName;
use crate::lexical::words;
use crate::xslt::StylesheetErrorKind as Kind;
use crate::xslt::names::NameMap;
use crate::xslt::program::DEFAULT_MODE;

#[derive(Clone, Copy)]
pub(super) struct Symbol {
    /// Counts the declarations of its kind, overridden ones included.
    pub index: usize,
    precedence: usize,
}

#[derive(Default)]
pub(super) struct Symbols {
    pub templates: NameMap<Symbol>,
    pub globals: NameMap<Symbol>,
    pub attribute_sets: NameMap<usize>,
    /// From a namespace in the style sheet to the one in the result.
    pub aliases: HashMap<String, String>,
    pub modes: NameMap<usize>,
    parameters: NameMap<usize>,
}

impl Symbols {
    pub fn of(declarations: &[(Element<'_>, Range<usize>)]) -> Compiled<Self> {
        let mut symbols = Self::default();
        let (mut templates, mut globals, mut sets) = (0, 0, Vec::new());
        for &(element, Range { end: precedence, .. }) in declarations {
            match element.xslt_name() {
                Some("template") | None => {
                    if element.optional("name").is_some() {
                        let symbol = Symbol { index: templates, precedence };
                        declare(&mut symbols.templates, element, "the template", symbol)?;
                    }
                    templates += 1;
                }
                Some("variable" | "param") => {
                    declare(
                        &mut symbols.globals,
                        element,
                        "the variable",
                        Symbol { index: globals, precedence },
                    )?;
                    globals += 1;
                }
                Some("attribute-set") => {
                    sets.push((intern(&mut symbols.attribute_sets, element.name()?), element))
                }
                Some("namespace-alias") => {
                    let namespace = |attribute| element.namespace(attribute, element.required(attribute)?);
                    symbols
                        .aliases
                        .insert(namespace("stylesheet-prefix")?.into(), namespace("result-prefix")?.into());
                }
                Some(_) => {}
            }
        }
        symbols.refuse_circular_sets(&sets)?;
        Ok(symbols)
    }

    pub fn mode(&mut self, element: Element<'_>) -> Compiled<usize> {
        let name = element.optional_name("mode")?;
        Ok(name.map_or(DEFAULT_MODE, |name| DEFAULT_MODE + 1 + intern(&mut self.modes, name)))
    }

    pub fn parameter(&mut self, name: QName) -> usize {
        intern(&mut self.parameters, name)
    }

    pub fn used_attribute_sets(&self, element: Element<'_>) -> Compiled<Vec<usize>> {
        const ATTRIBUTE: &str = "use-attribute-sets";
        let sets = words(element.optional(ATTRIBUTE).unwrap_or_default()).map(|name| {
            let set = self.attribute_sets.get(&element.resolve(ATTRIBUTE, name)?).copied();
            set.ok_or_else(|| element.error(Kind::Undefined { what: "attribute set", name: name.to_owned() }))
        });
        sets.collect()
    }

    fn refuse_circular_sets(&self, definitions: &[(usize, Element<'_>)]) -> Compiled {
        let mut uses = vec![Vec::new(); self.attribute_sets.len()];
        for &(set, element) in definitions {
            uses[set].extend(self.used_attribute_sets(element)?);
        }
        for &(set, element) in definitions {
            let (mut is_reached, mut pending) = (vec![false; uses.len()], uses[set].clone());
            while let Some(used) = pending.pop() {
                if !std::mem::replace(&mut is_reached[used], true) {
                    pending.extend(&uses[used]);
                }
            }
            if is_reached[set] {
                let name = element.required("name")?.to_owned();
                return Err(element.error(Kind::Circular { what: "the attribute set", name }));
            }
        }
        Ok(())
    }
}

fn declare(
    symbols: &mut NameMap<Symbol>,
    element: Element<'_>,
    what: &'static str,
    symbol: Symbol,
) -> Compiled {
    match symbols.insert(element.name()?, symbol) {
        Some(earlier) if earlier.precedence == symbol.precedence => Err(element.duplicate(what)),
        _ => Ok(()),
    }
}

fn intern(numbers: &mut NameMap<usize>, name: QName) -> usize {
    let next = numbers.len();
    *numbers.entry(name).or_insert(next)
}
