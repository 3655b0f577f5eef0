//! The XML tree and XPath 1.0 of Millrace.
