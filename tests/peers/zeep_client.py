"""Calls the echo and tickets services at the given URL through zeep, and prints what they answer."""

import sys

import zeep

base = sys.argv[1]
echo = zeep.Client(f"{base}/echo?wsdl")

for name in ("Document11", "Document12"):
    port = echo.bind("Echo", name)
    print(port.say("<é>"))
    try:
        port.say("refuse")
    except zeep.exceptions.Fault as fault:
        print("fault with", fault.detail[0].text)
    print(port.tell("x"))

for name in ("Rpc11", "Rpc12"):
    summary = echo.bind("Echo", name).mix(count=7, flag=True, point={"x": 3}, _soapheaders={"session": "s"})
    print(summary["count"], summary["text"])

tickets = zeep.Client(f"{base}/tickets?wsdl").service
print(tickets.reserve(name="Ada", seats=2))
print(tickets.pay(name="Ada"))
