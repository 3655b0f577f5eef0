<deploy xmlns="http://www.apache.org/ode/schemas/dd/2007/03" xmlns:e="urn:echo">
  <process name="e:Echo"><in-memory>true</in-memory></process>
</deploy>
