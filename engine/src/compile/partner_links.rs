//! Declares what messages need: partner links, correlation sets and message exchanges.

use millrace_xml::NodeRef;

use super::Compiler;
use super::declarations::DeclaredSet;
use crate::element::{Element, Mistake, Read};
use crate::program::{CorrelationSet, PartnerLink, PartnerLinkId, SetId, Side};
use crate::{Role, Shape, Violation};

impl<'a> Compiler<'a> {
    pub(super) fn declare_for_messages(&mut self, scope: NodeRef<'a>) {
        let lists = [("partnerLinks", "partnerLink"), ("correlationSets", "correlationSet")];
        for element in lists.into_iter().flat_map(|(list, item)| scope.items(list, item)) {
            let declared = element.required("name").and_then(|name| match element.local() {
                "partnerLink" => self.declare_partner_link(element, name),
                _ => self.declare_set(element, name),
            });
            self.attempt(declared);
        }
        for exchange in scope.items("messageExchanges", "messageExchange") {
            let name = self.attempt(exchange.required("name"));
            self.innermost().exchanges.extend(name);
        }
    }

    fn declare_partner_link(&mut self, element: NodeRef<'a>, name: &'a str) -> Read<()> {
        let sides = self.sides(element);
        let scope = self.innermost().scope;
        let link = self.attempt(sides).map(|[mine, partner]| {
            let link = PartnerLink { name: name.into(), scope, mine, partner, slot: None };
            self.program.partner_links.push(link);
            PartnerLinkId(self.program.partner_links.len() as u32 - 1)
        });
        let links = &mut self.innermost().partner_links;
        if links.iter().any(|(known, _)| *known == name) {
            return Err(element.mistake(Violation::DuplicatePartnerLink(name.into())));
        }
        links.push((name, link));
        Ok(())
    }

    fn sides(&self, link: NodeRef<'_>) -> Read<[Option<Side>; 2]> {
        let link_type = link.qname("partnerLinkType")?;
        let roles = self.program.definitions.partner_link_types.get(&link_type);
        let roles = roles
            .ok_or_else(|| self.not_found(link, Violation::Undefined("partner link type", link_type)))?;
        let side = |role: &str| -> Result<_, Mistake> {
            let unknown = || link.mistake(Violation::Unknown("role", role.into()));
            let found = roles.iter().find(|(known, _)| known == role);
            let found =
                found.ok_or_else(|| unknown().suggesting(role, roles.iter().map(|(known, _)| &**known)))?;
            if !self.program.definitions.has_port_type(&found.1) {
                return Err(self.not_found(link, Violation::Undefined("port type", found.1.clone())));
            }
            Ok(Side { port_type: found.1.clone(), address: None })
        };
        let [mine, partner] =
            [Role::Mine, Role::Partner].map(|role| link.optional(role.attribute()).map(side));
        Ok([mine.transpose()?, partner.transpose()?])
    }

    fn declare_set(&mut self, element: NodeRef<'a>, name: &'a str) -> Read<()> {
        let property = |name| {
            let name = element.resolve(name)?;
            let comparison = self.program.definitions.comparison(&name);
            Ok((name, comparison.map_err(|violation| self.not_found(element, violation))?))
        };
        let properties =
            element.required("properties").and_then(|names| names.split_whitespace().map(property).collect());
        let mut properties: Option<Vec<(millrace_xml::QName, _)>> = self.attempt(properties);
        // So that a version which lists them in another order has the same keys.
        properties.iter_mut().for_each(|all| {
            all.sort_by(|(one, _), (other, _)| {
                (&one.local, &one.namespace).cmp(&(&other.local, &other.namespace))
            })
        });
        if self.innermost().sets.iter().any(|set| set.name == name) {
            return Err(element.mistake(Violation::DuplicateCorrelationSet(name.into())));
        }
        let (id, slot) =
            (SetId(self.program.sets.len() as u32), self.add_slot(name.into(), Shape::String, None));
        let scopes = element.enclosing().filter(|around| around.local() == "scope");
        let mut path = scopes.fold(name.to_owned(), |inner, scope| {
            format!("{}/{inner}", scope.optional("name").unwrap_or("scope"))
        });
        // Scopes need not have names of their own.
        while self.program.sets.iter().any(|set| set.path == *path) {
            path.push('\'');
        }
        self.program.sets.push(CorrelationSet { name: name.into(), path: path.into(), slot, is_key: false });
        self.innermost().sets.push(DeclaredSet { name, id, properties });
        Ok(())
    }
}
