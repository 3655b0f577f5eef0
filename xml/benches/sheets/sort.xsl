<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="catalog">
    <sorted>
      <xsl:for-each select="item">
        <xsl:sort select="price" data-type="number" order="descending"/>
        <xsl:sort select="name"/>
        <xsl:copy-of select="."/>
      </xsl:for-each>
    </sorted>
  </xsl:template>
</xsl:stylesheet>
