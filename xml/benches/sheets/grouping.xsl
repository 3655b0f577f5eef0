<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:key name="maker" match="item" use="@maker"/>
  <xsl:template match="catalog">
    <makers>
      <xsl:for-each select="item[generate-id() = generate-id(key('maker', @maker)[1])]">
        <maker name="{@maker}" stock="{sum(key('maker', @maker)/stock)}">
          <xsl:for-each select="key('maker', @maker)">
            <item ref="{@id}"><xsl:value-of select="name"/></item>
          </xsl:for-each>
        </maker>
      </xsl:for-each>
    </makers>
  </xsl:template>
</xsl:stylesheet>
