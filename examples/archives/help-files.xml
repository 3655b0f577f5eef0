<?xml version="1.0" encoding="utf-8"?>
<!-- Opens Windows help files. It needs 7-Zip, as 7zz or 7z on the PATH. -->
<CompoundHandlerRegistry>
  <CompoundHandler mimetype="application/vnd.ms-htmlhelp"
      class="org.eclipse.smila.irm.compoundmanagement.HlpCompoundHandler"/>
</CompoundHandlerRegistry>
