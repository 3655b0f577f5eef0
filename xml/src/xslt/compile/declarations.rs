//! The top-level elements. They come by rising precedence, so a later one overrides.

use std::ops::Range;
use std::sync::Arc;

use super::element::{Content, Element};
use super::{Compiled, Compiler, settings};
use crate::lexical::words;
use crate::xpath::ast::NodeTest;
use crate::xpath::string_to_number;
use crate::xslt::instruction::{Action, Instruction};
use crate::xslt::program::{DEFAULT_MODE, Global, Key, SpaceRule};
use crate::xslt::rules::Rule;
use crate::{QName, is_ncname};

impl Compiler {
    pub(super) fn declaration(&mut self, element: Element<'_>, imports: Range<usize>) -> Compiled {
        element.check()?;
        match element.xslt_name() {
            None => self.simplified_stylesheet(element, imports),
            Some("template") => self.template(element, imports),
            Some("variable" | "param") => self.global(element),
            Some("attribute-set") => self.attribute_set(element),
            Some("key") => self.key(element),
            Some("strip-space") => {
                self.white_space(element, SpaceRule { precedence: imports.end, strips: true })
            }
            Some("preserve-space") => {
                self.white_space(element, SpaceRule { precedence: imports.end, strips: false })
            }
            Some("decimal-format") => self.decimal_format(element),
            Some("output") => settings::output(element, Arc::make_mut(&mut self.program.output)),
            Some("namespace-alias") => Ok(()),
            Some(_) if element.is_forwards_compatible() => Ok(()),
            Some(_) => Err(element.misplaced()),
        }
    }

    fn simplified_stylesheet(&mut self, element: Element<'_>, imports: Range<usize>) -> Compiled {
        self.add_rules(element, "/", DEFAULT_MODE, imports)?;
        let body = self.sequence(element, Vec::new(), vec![Content::Element(element)])?;
        self.program.templates.push(body);
        Ok(())
    }

    fn template(&mut self, element: Element<'_>, imports: Range<usize>) -> Compiled {
        if element.optional("match").is_some()
            || element.optional("mode").is_some()
            || element.optional("name").is_none()
        {
            let mode = self.symbols.mode(element)?;
            self.add_rules(element, element.required("match")?, mode, imports)?;
        }
        let (parameters, content) = element.split_leading("param");
        let body = self.sequence(element, parameters, content)?;
        self.program.templates.push(body);
        Ok(())
    }

    /// For the template that is added next.
    fn add_rules(
        &mut self,
        element: Element<'_>,
        pattern: &str,
        mode: usize,
        imports: Range<usize>,
    ) -> Compiled {
        // Adding zero turns -0 into 0, which would otherwise rank higher.
        let number = |text| Some(string_to_number(text) + 0.0).filter(|number| !number.is_nan());
        let given = element.read("priority", "a number", number)?;
        let template = self.program.templates.len();
        for pattern in self.pattern(element, pattern)?.alternatives {
            let priority = given.unwrap_or(pattern.default_priority);
            self.rules.push(Rule { pattern, template, mode, priority, imports: imports.clone() });
        }
        Ok(())
    }

    fn global(&mut self, element: Element<'_>) -> Compiled {
        let (name, definition) = (element.name()?, self.definition(element)?);
        self.program.globals.push(Global {
            name,
            is_parameter: element.xslt_name() == Some("param"),
            definition,
        });
        Ok(())
    }

    fn attribute_set(&mut self, element: Element<'_>) -> Compiled {
        let children = element.children()?;
        if let Some(other) = children.iter().find(|child| child.xslt_name() != Some("attribute")) {
            return Err(other.misplaced());
        }
        let action = Action::AttributeSets(self.symbols.used_attribute_sets(element)?);
        let attributes =
            self.sequence(element, Vec::new(), children.into_iter().map(Content::Element).collect())?;
        let set = &mut self.program.attribute_sets[self.symbols.attribute_sets[&element.name()?]];
        set.push(Instruction { place: element.place(), action });
        set.extend(attributes);
        Ok(())
    }

    fn key(&mut self, element: Element<'_>) -> Compiled {
        let definition =
            (self.pattern(element, element.required("match")?)?, self.required_expression(element, "use")?);
        let new = Key { number: self.program.keys.len(), definitions: Vec::new() };
        self.program.keys.entry(element.name()?).or_insert(new).definitions.push(definition);
        Ok(())
    }

    fn white_space(&mut self, element: Element<'_>, rule: SpaceRule) -> Compiled {
        for word in words(element.required("elements")?) {
            let test = match word.strip_suffix(":*").filter(|prefix| is_ncname(prefix)) {
                Some(prefix) => NodeTest::AnyNameIn(element.namespace("elements", prefix)?.to_owned()),
                None if word == "*" => NodeTest::AnyName,
                None => NodeTest::Name(element.resolve("elements", word)?),
            };
            self.program.white_space.add(test, rule);
        }
        Ok(())
    }

    fn decimal_format(&mut self, element: Element<'_>) -> Compiled {
        let name = element.optional_name("name")?.unwrap_or_else(|| QName::new("", ""));
        let format = settings::decimal_format(element)?;
        match self.program.decimal_formats.insert(name, format.clone()) {
            Some(earlier) if earlier != format => Err(element.duplicate("the decimal format")),
            _ => Ok(()),
        }
    }
}
