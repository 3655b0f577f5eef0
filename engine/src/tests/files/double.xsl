<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:t="urn:t">
  <xsl:param name="factor" select="2"/>
  <xsl:template match="/t:item">
    <t:item><t:count><xsl:value-of select="t:count * $factor"/></t:count></t:item>
  </xsl:template>
</xsl:stylesheet>
