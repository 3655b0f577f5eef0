//! Problems that no rule of the standard names.

use std::path::PathBuf;

use millrace_xml::{ParseError, QName, xpath::SyntaxError};

use super::{Violation, with_fixes};

with_fixes! {
    /// What a [`Diagnostic`](crate::Diagnostic) reports.
    Problem {
        Rule(Violation): "{0}", "";

        Unreadable(std::io::Error): "cannot be read: {0}", "check the path and its permissions";
        Xml(ParseError): "not well-formed XML: {0}", "correct the markup here";
        BareLessThan(ParseError): "not well-formed XML: {0}", "in an expression, write `<` as `&lt;`";
        WrongRoot(QName, QName): "the root element must be `{0}`, but is `{1}`", "check its name and its xmlns";
        EarlierBpel: "this is BPEL4WS 1.1 or a draft of 2.0, which Millrace does not support", "convert it to WS-BPEL 2.0";
        Properties(java_properties::PropertiesError): "not a properties file: {0}", "write lines of key=value";
        BadValue(String, String, &'static str): "`{0}` is `{1}`, but must be {2}", "change the value";
        UnknownSetting(String): "the setting `{0}` is not known, and has no effect", "remove it";
        UnknownFilter(String): "`record.filter` names `{0}`, but no RecordFilters.xml defines it",
            "define the filter, or remove the setting";
        UnknownProcess(String): "no process here is named `{0}`", "use the `name` of its `process` element";
        NoProcesses: "the folder holds no .bpel file", "name the folder that holds the processes";
        DuplicateProcess(String, PathBuf): "the process `{0}` is also defined in {1}", "rename one";
        Inactive(String): "deploy.xml marks the process `{0}` as inactive or retired", "make it active";
        PipelineName(String): "`{0}` is no pipeline name",
            "use only letters from a to z, digits, `.`, `_` and `-`";
        NotAPipeline: "this is no pipeline: it must start by receiving a proc:ProcessorMessage, and reply with one",
            "other processes run under `millrace serve`";
        PostedConversation: "a posted pipeline takes just the one message that starts it",
            "post a process that takes more to /api/deployments";
        OtherLayout: "this release compiles the stored process otherwise than the one that stored it",
            "let its instances finish on that release, and report this";
        OtherName(String, String): "the process is named `{0}`, but was posted as `{1}`", "use one name for both";
        RemoteImport(String): "`{0}` is a URL, which is never fetched", "save the file beside the process";
        MissingImport(PathBuf): "the file {0} does not exist", "correct the location, or add the file";
        OutsideDeployment(String): "`{0}` lies outside the deployment",
            "move the file in, or name a configuration folder that holds both";

        Unsupported(String): "Millrace does not support {0}", "use what WS-BPEL 2.0 itself offers";
        UnexpectedElement(String, String): "`{0}` does not belong in `{1}`", "move or remove it";
        UnexpectedAttribute(String, String): "`{0}` has no attribute `{1}`", "remove it";
        MissingAttribute(String, &'static str): "`{0}` needs the attribute `{1}`", "add it";
        NotExactlyOne(String, &'static str): "`{0}` needs exactly one {1}", "give it one, and no more";
        Repeated(String, String): "`{0}` has more than one `{1}`", "keep one, or merge them";
        SeveralActivities(String): "`{0}` holds more than one activity", "put them in a `sequence`";
        UnwrappedPipelet: "`proc:invokePipelet` must be inside an `extensionActivity`", "wrap it in one";
        Childless(String, &'static str): "`{0}` needs at least one {1}", "add one, or remove the element";
        UnboundPrefix(String): "the prefix of `{0}` is not declared", "add an xmlns attribute for it";
        Undeclared(&'static str, String): "there is no {0} `{1}`", "declare it, or correct the name";
        XPath2: "XPath 2.0 is declared, but the expressions are read as XPath 1.0", "remove the declaration";
        XPath(SyntaxError): "the expression cannot be read: {0}", "correct it; only XPath 1.0 and the `bpel:` functions are known";
        EmptyExpression: "the expression is empty, and faults when it is reached", "write one";
        WholeMessage(String): "`{0}` is a whole message", "name one of its parts";
        NotRecords(String): "the variable `{0}` must be a proc:ProcessorMessage", "declare it with that messageType";
        Uncorrelated: "this takes a message without correlation, so it goes to whichever instance waits longest",
            "add a `correlation`";
        NeverReplied(String): "nothing replies to `{0}`, so its sender gets only a fault", "add a `reply`";
        NeverInitiated(String): "the set `{0}` has no value yet at the start, so this faults", "add initiate=\"yes\"";
        BadTime(String): "this faults when it is reached: {0}", "write it as XML Schema does";
        Schema(String): "the schemas cannot be used to validate: {0}", "correct the schema";
        Stylesheet(String, String): "the style sheet `{0}` faults when it is used: {1}", "correct or add the file";

        Blinded(String): "`record.filter` hides the attribute `{0}` from this expression", "add it to the filter";
        NeverMatches(QName): "records have no element `{0}` here, so this path selects nothing",
            "paths read `rec:Record[1]/rec:Val[@key=\"Title\"]`";
        CopiesKey(String, String): "this copies the key `{0}` too, so `{1}` is not set",
            "to copy the value alone, put `string(…)` around it";
        LosesResult: "with `index` and no `output`, the records that this pipelet drops stay and those that it makes are lost",
            "call it outside the loop";
        UnknownClass(String): "no bundle provides the pipelet class `{0}`",
            "`millrace plugins` lists the classes, and --plugins adds more";
        AwaitedClass(String): "no bundle provides the pipelet class `{0}`, so calls fail at this activity",
            "`millrace plugins` lists the classes, and --plugins adds more";
        UnknownParameter(String): "the pipelet has no parameter `{0}`", "`millrace plugins CLASS` lists them";
        MissingParameter(String): "the parameter `{0}` is missing", "add it to `proc:configuration`";
        ParameterValue(String, String, String): "the parameter `{0}`: `{1}` is not {2}",
            "`millrace plugins CLASS` explains it";
        Configuration(pipelet_api::xml::XmlError): "the pipelet's configuration cannot be read: {0}",
            "write it as rec:Val, rec:Seq and rec:Map";
        Pipelet(pipelet_api::Error): "the pipelet refuses its configuration: {0}",
            "`millrace plugins CLASS` explains it";

        UnboundPartner(String): "the partner link `{0}` leads to no process here, and to no SOAP port",
            "name it after a process, import a WSDL with a service for it, or bind it in deploy.xml";
        BrokenPartner(String, PathBuf): "this invokes the process `{0}`, whose file {1} cannot be read", "correct that file";
        PartnerMismatch(String): "the process `{0}` does not receive the operation and messages that are invoked here",
            "bind the partner link to a process with the same port type";
        UnknownPort(QName, String): "no WSDL here defines the port `{1}` of the service `{0}`",
            "correct deploy.xml, or add the WSDL";
        WrongPort(String, QName): "the port `{0}` is not of the partner link's port type `{1}`", "bind another port";
        NotInDeployment(&'static str, String): "there is no {0} `{1}`, so this has no effect", "correct or remove it";
        NoWebAddress(String): "the address of the port `{0}` is no http or https URL, so calls fail", "correct its soap:address";
        UnboundOperation(String, String): "the binding of the port `{0}` lacks `{1}`, so that goes in document style with no action",
            "add the operation to the binding";
        Broadcast(&'static str): "Apache ODE's `{0}` gives one message to many instances, which is not supported",
            "let them hear it with `mr:listen`";
        CleanupOrder: "`instance` cannot be cleaned up without `variables` and `correlations`", "add them, or use `all`";
        Filter(String): "the filter `{0}` is not supported",
            "filter by name, namespace, status, started or last-active, as in `status=completed last-active<30d`";
        IgnoredByDescriptor(String): "`{0}` is for Java engines, and has no effect", "remove it";
    }
}

impl Problem {
    /// What the user can do about it.
    pub fn fix(&self) -> &'static str {
        match self {
            Self::Rule(violation) => violation.fix(),
            other => other.own_fix(),
        }
    }
}
