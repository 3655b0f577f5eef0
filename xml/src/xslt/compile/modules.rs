//! Follows `xsl:import` and `xsl:include`, and gives each top-level element its precedence.

use std::ops::Range;
use std::sync::Arc;

use super::Compiled;
use super::element::Element;
use crate::xslt::program::{Module, Place};
use crate::xslt::{StylesheetErrorKind as Kind, with_stack};
use crate::{Document, Loader, Node};

const MAX_FILES: usize = 1000;

/// A top-level element, or the root element of a simplified style sheet.
pub(super) struct Declaration {
    pub place: Place,
    /// The precedences of all that its style sheet imports. Its own is the end of the range.
    pub imports: Range<usize>,
}

/// The declarations come by rising precedence, and then in document order.
pub(super) fn load(
    location: &str,
    document: Arc<Document>,
    loader: &dyn Loader,
) -> Compiled<(Vec<Module>, Vec<Declaration>)> {
    let mut reader =
        Reader { loader, modules: Vec::new(), open: Vec::new(), declarations: Vec::new(), precedence: 0 };
    reader.import(Module { location: location.to_owned(), document })?;
    Ok((reader.modules, reader.declarations))
}

struct Reader<'l> {
    loader: &'l dyn Loader,
    modules: Vec<Module>,
    /// The modules that are being read.
    open: Vec<usize>,
    declarations: Vec<Declaration>,
    /// The lowest that is still free.
    precedence: usize,
}

impl Reader<'_> {
    fn import(&mut self, module: Module) -> Compiled {
        let (lowest, mut places) = (self.precedence, Vec::new());
        self.include(module, &mut places)?;
        let imports = lowest..self.precedence;
        self.declarations
            .extend(places.into_iter().map(|place| Declaration { place, imports: imports.clone() }));
        self.precedence += 1;
        Ok(())
    }

    fn include(&mut self, module: Module, places: &mut Vec<Place>) -> Compiled {
        let node = module.document.root_element().unwrap_or(module.document.root());
        let top = Element { node, module: self.modules.len(), location: &module.location };
        self.modules.push(module.clone());
        if top.is_stylesheet() {
            self.open.push(top.module);
            with_stack(|| self.top_level(top, places))?;
            self.open.pop();
        } else if top.xslt_name().is_none() && top.optional("version").is_some() {
            places.push(top.place());
        } else {
            return Err(top.error(Kind::NotAStylesheet));
        }
        Ok(())
    }

    fn top_level(&mut self, sheet: Element<'_>, places: &mut Vec<Place>) -> Compiled {
        sheet.required("version")?;
        sheet.check()?;
        let mut may_import = true;
        for child in sheet.children()? {
            may_import &= child.xslt_name() == Some("import");
            match child.xslt_name() {
                Some("import") if may_import => {
                    self.referenced(child).and_then(|module| self.import(module))?
                }
                Some("import") => return Err(child.misplaced()),
                Some("include") => self.referenced(child).and_then(|module| self.include(module, places))?,
                Some(_) => places.push(child.place()),
                None if child.node.name().namespace.is_empty() && !sheet.is_forwards_compatible() => {
                    return Err(child.misplaced());
                }
                None => {}
            }
        }
        Ok(())
    }

    fn referenced(&self, element: Element<'_>) -> Compiled<Module> {
        element.check()?;
        if self.modules.len() == MAX_FILES {
            return Err(element.error(Kind::TooManyFiles(MAX_FILES)));
        }
        let reference = element.required("href")?;
        let loaded = self.loader.load(element.location, reference);
        let (location, document) =
            loaded.map_err(|cause| element.error(Kind::Load { reference: reference.to_owned(), cause }))?;
        if self.open.iter().any(|&open| self.modules[open].location == location) {
            return Err(element.error(Kind::Circular { what: "the style sheet", name: location }));
        }
        Ok(Module { location, document })
    }
}
