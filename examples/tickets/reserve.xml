<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">
  <s:Body>
    <t:reserve xmlns:t="urn:example:tickets"><name>Eve</name><seats>2</seats></t:reserve>
  </s:Body>
</s:Envelope>
