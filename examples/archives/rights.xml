<?xml version="1.0" encoding="utf-8"?>
<!-- Takes only the text files in archives, and gives each the readers of the archive that it came in. -->
<CompoundConfiguration>
  <Attributes>
    <Attribute Type="String" Name="PathInArchive"><FileAttributes>Path</FileAttributes></Attribute>
    <Attribute Type="StringCollection" Name="Readers"><Inherited/></Attribute>
  </Attributes>
  <Process>
    <Filter Recursive="true" CaseSensitive="false"><Include Name="*.txt"/></Filter>
  </Process>
</CompoundConfiguration>
