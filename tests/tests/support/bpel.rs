//! Writes the BPEL that tests would otherwise repeat.

pub const RECEIVE: &str =
    r#"<receive partnerLink="Pipeline" operation="process" variable="request" createInstance="yes"/>"#;

/// A whole process, with the message variables `request`, `other` and `one`, and the partner link `Sub`.
pub fn process(name: &str, activity: &str) -> String {
    format!(
        r#"<process name="{name}" targetNamespace="http://www.eclipse.org/smila/processor"
  xmlns="http://docs.oasis-open.org/wsbpel/2.0/process/executable" xmlns:xsd="http://www.w3.org/2001/XMLSchema"
  xmlns:proc="http://www.eclipse.org/smila/processor" xmlns:rec="http://www.eclipse.org/smila/record">
<partnerLinks>
  <partnerLink name="Pipeline" partnerLinkType="proc:ProcessorPartnerLinkType" myRole="service"/>
  <partnerLink name="Sub" partnerLinkType="proc:ProcessorPartnerLinkType" partnerRole="service"/>
</partnerLinks>
<variables>
  <variable name="request" messageType="proc:ProcessorMessage"/>
  <variable name="other" messageType="proc:ProcessorMessage"/>
  <variable name="one" messageType="proc:ProcessorMessage"/>
</variables>
{activity}
</process>"#
    )
}

/// `body` starts on line 14.
pub fn pipeline(name: &str, body: &str) -> String {
    process(name, &format!("<sequence>{RECEIVE}\n{body}\n{}</sequence>", reply("request")))
}

pub fn reply(variable: &str) -> String {
    format!(r#"<reply partnerLink="Pipeline" operation="process" variable="{variable}"/>"#)
}

/// Replies with another variable than `request`, and ends.
pub fn reply_instead(variable: &str) -> String {
    reply(variable) + "<exit/>"
}

pub const INVOKE_SUB: &str =
    r#"<invoke partnerLink="Sub" operation="process" inputVariable="request" outputVariable="request"/>"#;

/// A class without a dot is one of the general pipelets.
pub fn pipelet_with(class: &str, variables: &str, configuration: &str) -> String {
    let class = if class.contains('.') {
        class.into()
    } else {
        format!("org.eclipse.smila.processing.pipelets.{class}Pipelet")
    };
    format!(
        "<extensionActivity><proc:invokePipelet name='step'><proc:pipelet class='{class}'/><proc:variables {variables}/>\
         <proc:configuration>{configuration}</proc:configuration></proc:invokePipelet></extensionActivity>"
    )
}

pub fn pipelet(class: &str, parameters: &[(&str, &str)]) -> String {
    pipelet_with(class, "input='request'", &values(parameters))
}

pub fn values(parameters: &[(&str, &str)]) -> String {
    parameters.iter().map(|(key, value)| format!("<rec:Val key='{key}'>{value}</rec:Val>")).collect()
}

pub fn probe(action: &str, on: &str) -> String {
    pipelet("test.Probe", &[("action", action), ("on", on)])
}

/// Sets an attribute through a pipelet with these `proc:variables`.
pub fn set_with(variables: &str, key: &str, value: &str) -> String {
    pipelet_with("test.Simple", variables, &values(&[(key, value)]))
}

pub fn set(key: &str, value: &str) -> String {
    set_with("input='request'", key, value)
}

/// The path to an attribute of the first record of `$request`.
pub fn val(key: &str) -> String {
    format!("$request.records/rec:Record[1]/rec:Val[@key='{key}']")
}

pub fn when(condition: &str, body: &str) -> String {
    format!("<if><condition>{condition}</condition><sequence>{body}</sequence></if>")
}

pub fn copy(from: &str, to: &str) -> String {
    format!("<assign><copy><from>{from}</from><to>{to}</to></copy></assign>")
}

pub fn scope(variables: &str, body: &str) -> String {
    format!("<scope><variables>{variables}</variables><sequence>{body}</sequence></scope>")
}

/// The counter is `$index`, and each branch has its own `$one`.
pub fn for_range(parallel: &str, first: &str, last: &str, body: &str) -> String {
    format!(
        "<forEach counterName='index' parallel='{parallel}'><startCounterValue>{first}</startCounterValue>\
         <finalCounterValue>{last}</finalCounterValue>{}</forEach>",
        scope("<variable name='one' messageType='proc:ProcessorMessage'/>", body)
    )
}

pub fn for_each_record(parallel: &str, body: &str) -> String {
    for_range(parallel, "1", "count($request.records/rec:Record)", body)
}

pub const INDEXED: &str = "input='request' index='index'";
pub const CURRENT: &str = "$request.records/rec:Record[position()=$index]";

/// A `deploy.xml` for one process, in which `mr` is Millrace's namespace.
pub fn deploy_xml(process: &str, content: &str) -> String {
    format!(
        "<deploy xmlns='http://www.apache.org/ode/schemas/dd/2007/03' xmlns:mr='urn:millrace:bpel'>\
         <process name='{process}'>{content}</process></deploy>"
    )
}
