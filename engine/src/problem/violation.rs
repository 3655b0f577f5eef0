//! The static rules of WS-BPEL 2.0 (its appendix B), by number.
//!
//! Rule 26 cannot be broken, since every function here is idempotent. Rules 74, 75 and 94 are
//! optional, and are enforced at run time.

use millrace_xml::QName;

use super::with_fixes;

macro_rules! rules {
    ($($number:literal $variant:ident $(($($field:ty),+))?: $message:tt, $fix:tt;)+) => {
        with_fixes! {
            /// A static rule that a process breaks.
            Violation { $($variant $(($($field),+))?: $message, $fix;)+ }
        }

        impl Violation {
            pub(super) fn number(&self) -> u8 {
                match self {
                    $(Self::$variant { .. } => $number,)+
                }
            }

            pub(super) fn fix(&self) -> &'static str {
                self.own_fix()
            }
        }
    };
}

rules! {
    1 OutputFirst(String): "the operation `{0}` sends before it receives", "give it an `input`, before any `output`";
    2 OverloadedOperation(String): "the port type has two operations named `{0}`", "rename one";
    3 CatchesExitingFault(String): "`{0}` cannot be caught where exitOnStandardFault is `yes`",
        "remove the `catch`, or set exitOnStandardFault=\"no\"";
    4 Language(String): "the language `{0}` is not supported", "use XPath 1.0";
    5 PortType(QName): "the partner link's role has the port type `{0}`, and no other may be named",
        "correct or remove `portType`";
    6 MisplacedRethrow: "`rethrow` is outside any `catch` and `catchAll`", "move it into one, or use `throw`";
    7 MisplacedCompensateScope: "`compensateScope` is outside any fault, compensation and termination handler",
        "move it into one";
    8 MisplacedCompensate: "`compensate` is outside any fault, compensation and termination handler",
        "move it into one";
    9 Extension(String): "the extension `{0}` must be understood, and is not supported",
        "if the process runs without it, set mustUnderstand=\"no\"";
    10 Undefined(&'static str, QName): "the {0} `{1}` is not defined in any import",
        "import the file that defines it, or correct the name";
    10 UndefinedPart(QName, String): "`{0}`, which the WSDL message `{1}` has as a part, is not defined in any import",
        "correct the part in the WSDL, or import its schema";
    10 UnknownOperation(String, String): "this role's port type `{0}` has no operation `{1}`",
        "correct the name, or the roles of the partner link";
    10 Unknown(&'static str, String): "there is no {0} `{1}`", "declare it, or correct the name";
    10 MissingRole(String, &'static str): "the partner link `{0}` has no `{1}`", "add the role, or use another link";
    11 ImportNamespace(String, String): "the import names the namespace `{0}`, but the file has `{1}`",
        "give the file's targetNamespace";
    12 ImportWithoutNamespace(String): "the import names no namespace, but the file has `{0}`", "add `namespace`";
    13 ImportType(&'static str): "the importType of this file must be `{0}`", "correct `importType`";
    14 Conflict(&'static str, QName, String): "the {0} `{1}` is also defined in {2}", "keep one definition";
    14 Redefinition: "`redefine` gives components a second definition", "use `include`, and derive new types";
    15 NoStart: "nothing starts the process", "begin with a `receive` or `pick` that has createInstance=\"yes\"";
    16 NoRole: "a partner link needs a role", "add `myRole`, `partnerRole` or both";
    17 InitialisesNoPartner: "`initializePartnerRole` needs a `partnerRole`", "remove the attribute, or add the role";
    18 DuplicatePartnerLink(String): "the scope already has a partner link `{0}`", "rename one";
    19 PropertyType: "a property needs exactly one of `type` and `element`", "give one of them";
    20 AliasForm: "a property alias needs exactly one of: `messageType` with `part`, `type`, `element`",
        "give one of the three";
    21 NoAlias(QName, QName): "the property `{0}` has no alias for `{1}`", "add a `propertyAlias` to an imported WSDL";
    22 DuplicateAlias(QName, QName): "the property `{0}` already has an alias for `{1}`", "remove one";
    23 DuplicateVariable(String): "the scope already has a variable `{0}`", "rename one";
    24 VariableName(String): "the variable name `{0}` has a `.` in it", "use `_` or `-` instead";
    25 VariableType: "a variable needs exactly one of `messageType`, `type` and `element`", "give one of them";
    27 NoContext: "an expression has no context node",
        "start each path with a variable, such as `$request.records`, and put text in quotes";
    28 FunctionInJoin: "a join condition cannot call a `bpel:` function", "test it in a transition condition";
    29 AliasQuery: "the query of a property alias cannot use variables or `bpel:` functions",
        "write a path from the part's element";
    30 PropertyArguments: "`getVariableProperty` takes two string literals", "put both names in quotes";
    31 PropertyName(String): "`{0}` is not the qualified name of a property", "write `prefix:name`, and declare the prefix";
    32 CopyForm(String): "`{0}` mixes forms that exclude each other",
        "give just one: a variable, a property, a partner link, an expression, or (in `from`) a literal";
    33 TargetExpression: "the expression in `to` must start with a variable", "begin it with `$`";
    34 PartOfNoMessage(String): "`{0}` is no message variable, and has no parts", "remove `part`";
    35 NoMyRole(String): "the partner link `{0}` has no `myRole` to copy", "copy its `partnerRole`, or add the role";
    36 NoPartnerRole(String): "the partner link `{0}` has no `partnerRole` to copy", "copy its `myRole`, or add the role";
    37 NoPartnerRoleToSet(String): "the partner link `{0}` has no `partnerRole` to set", "add the role";
    38 Literal: "a `literal` holds one element, or only text", "put one element around its content";
    39 StylesheetArgument: "the first argument of `doXslTransform` must be a string literal", "put the location in quotes";
    40 UnpairedParameter: "the parameters of `doXslTransform` come in pairs", "give a name and a value for each";
    41 ParameterName: "the name of a style sheet parameter must be a qualified name in a string literal",
        "put the name in quotes";
    42 KeepsNoElement: "`keepSrcElementName` needs an element at both ends", "remove the attribute";
    43 MessageCopy: "a whole message can be copied only to or from a variable of the same message type",
        "copy it part by part";
    44 DuplicateCorrelationSet(String): "the scope already has a correlation set `{0}`", "rename one";
    45 ComplexProperty(QName): "the property `{0}` is not of a simple type", "correlate on a property that is";
    46 MissingPattern: "a correlation on a request-response `invoke` needs `pattern`",
        "add `request`, `response` or `request-response`";
    46 NeedlessPattern: "a correlation on a one-way `invoke` has no `pattern`", "remove it";
    47 NoVariable(QName, &'static str): "nothing holds the message `{0}`; `{1}` is missing",
        "name a variable, or use `toParts` or `fromParts`";
    47 PartsOfEmptyMessage(QName): "the message `{0}` has no parts to copy", "remove `toParts` or `fromParts`";
    47 PartsOfOneWay(String): "the operation `{0}` is one-way, so there are no parts to copy", "remove `fromParts`";
    48 OutputOfOneWay(String): "the operation `{0}` is one-way, so it has no output", "remove `outputVariable`";
    48 InvokeVariable(String, QName): "the variable `{0}` must be of the message type `{1}`",
        "declare it with that messageType, or with the element of the message's only part";
    50 UncoveredPart(String): "`toParts` leaves out the part `{0}`", "add a `toPart` for it";
    51 InputTwice: "`invoke` has both `inputVariable` and `toParts`", "keep one";
    52 OutputTwice: "`invoke` has both `outputVariable` and `fromParts`", "keep one";
    53 UnknownFromPart(String): "the message has no part `{0}`", "name one of its parts";
    54 UnknownToPart(String): "the message has no part `{0}`", "name one of its parts";
    55 ReceiveTwice: "`receive` has both `variable` and `fromParts`", "keep one";
    56 BeforeStart: "this can run before a message has started the process",
        "put it after the start activity, by a `sequence` or a link";
    56 LateStart: "this start activity comes after another", "put both in a `flow`, or set createInstance=\"no\"";
    57 StartsShareNoSet: "the start activities share no correlation set", "give each the same set, with initiate=\"join\"";
    57 StartDoesNotJoin(String): "the start activities share the set `{0}`, but this one does not join it",
        "set initiate=\"join\"";
    58 MessageVariable(String, QName): "the variable `{0}` must be of the message type `{1}`",
        "declare it with that messageType, or with the element of the message's only part";
    58 ReplyToOneWay(String): "the operation `{0}` is one-way, so there is no reply",
        "give the operation an `output`, or do without the reply";
    59 ReplyTwice: "`reply` has both `variable` and `toParts`", "keep one";
    60 OpenTwice(String): "an earlier request for `{0}` is still open here",
        "reply first, or give each request its own `messageExchange`";
    61 UnknownExchange(String): "no enclosing scope declares the message exchange `{0}`", "add it to `messageExchanges`";
    61 UnpairedExchange(String, &'static str): "no {1} uses this declaration of the message exchange `{0}`",
        "name it on both the request and its reply, and declare it around both";
    62 AlarmAtStart: "a `pick` that creates the instance cannot have an `onAlarm`", "remove the alarm";
    63 OnMessageTwice: "`onMessage` has both `variable` and `fromParts`", "keep one";
    64 DuplicateLink(String): "the flow already has a link `{0}`", "rename one";
    65 UnknownLink(String): "no enclosing `flow` declares the link `{0}`", "add it to `links`";
    66 LinkEnds(String, usize, usize): "the link `{0}` has {1} sources and {2} targets", "give it exactly one of each";
    67 ParallelLinks(String, String): "the links `{0}` and `{1}` join the same two activities", "keep one";
    68 RepeatedSource(String): "the activity is the source of `{0}` twice", "remove one";
    69 RepeatedTarget(String): "the activity is the target of `{0}` twice", "remove one";
    70 LinkCrosses(String, String): "the link `{0}` crosses the border of `{1}`", "declare it in a `flow` inside";
    71 LinkEntersHandler(String): "the link `{0}` leads into a handler", "a link may only leave one";
    71 LinkStaysInScope(String): "the link `{0}` leaves a handler for the handler's own scope",
        "let it end outside that scope";
    72 LinkCycle(String): "the link `{0}` closes a cycle, so its target would wait for itself", "remove or reverse a link";
    73 JoinCondition: "a join condition may use only Boolean operators and the activity's own incoming links",
        "test anything else in a transition condition";
    76 CounterRedeclared(String): "`{0}` is the loop's counter, and is declared already", "rename the variable";
    77 DistantTarget(String): "`{0}` does not lie directly in the scope that this handler belongs to",
        "name a scope or `invoke` with no other scope in between";
    78 TargetWithoutHandler(String): "`{0}` is not a scope or `invoke` with a fault or compensation handler",
        "name one that is, or give it a `compensationHandler`";
    79 UnreachableCompensation: "an outermost scope in a handler cannot be compensated", "remove its `compensationHandler`";
    80 EmptyFaultHandlers: "`faultHandlers` is empty", "add a `catch` or `catchAll`, or remove it";
    81 FaultVariable: "`faultVariable` goes with exactly one of `faultMessageType` and `faultElement`",
        "give the variable and one type, or none of the three";
    82 PeerCycle(String, String): "the scopes `{0}` and `{1}` depend on each other through links",
        "let the links between them run one way";
    83 EmptyEventHandlers: "`eventHandlers` is empty", "add an `onEvent` or `onAlarm`, or remove it";
    84 EventPartnerLink(String): "the nearest partner link `{0}` does not offer this operation as `myRole`",
        "declare the link in the handler's scope or around it";
    85 EventTwice: "`onEvent` with `fromParts` has no `variable`, `messageType` or `element`", "keep one form";
    86 EventVariableRedeclared(String): "`onEvent` declares `{0}` already", "remove this declaration";
    87 EventType(QName): "`onEvent` does not declare its variable to hold the message `{0}`",
        "give that messageType, or the element of the message's only part";
    88 EventCorrelation(String): "the nearest correlation set `{0}` is missing, or does not fit the message",
        "declare it in the handler's scope or around it, with an alias for each property";
    89 EventExchange(String): "the message exchange `{0}` is declared neither in the handler's scope nor around it",
        "add it to `messageExchanges`";
    90 EventVariableType: "the `variable` of `onEvent` needs exactly one of `messageType` and `element`", "give one";
    91 NestedIsolation: "an isolated scope lies inside another", "remove `isolated` from one";
    92 DuplicateScope(String): "the enclosing scope already holds a scope `{0}`", "rename one";
    93 DuplicateCatch: "an earlier `catch` takes the same faults", "merge them";
    95 EventVariableOutside(String): "`{0}` exists only inside its `onEvent`",
        "copy its value to a variable of an enclosing scope";
}
