<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="catalog">
    <html><body><table><xsl:apply-templates select="item"/></table></body></html>
  </xsl:template>
  <xsl:template match="item">
    <xsl:variable name="state">
      <xsl:choose>
        <xsl:when test="stock &lt; 5">low</xsl:when>
        <xsl:otherwise>fine</xsl:otherwise>
      </xsl:choose>
    </xsl:variable>
    <tr class="{$state}">
      <td><xsl:value-of select="position()"/></td>
      <xsl:call-template name="cell"><xsl:with-param name="text" select="name"/></xsl:call-template>
      <xsl:call-template name="cell">
        <xsl:with-param name="text" select="format-number(price * stock, '#,##0.00')"/>
      </xsl:call-template>
    </tr>
  </xsl:template>
  <xsl:template name="cell">
    <xsl:param name="text"/>
    <td><xsl:value-of select="$text"/></td>
  </xsl:template>
</xsl:stylesheet>
