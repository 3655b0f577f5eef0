<library>
  <shelf room="east">
    <book id="b1" year="1965" genre="fiction"><title>Dune</title><author>Herbert</author><price>9.5</price></book>
    <book id="b2" year="1859" genre="science"><title>Origin</title><author>Darwin</author><price>12</price></book>
  </shelf>
  <shelf room="west">
    <book id="b3" year="1871" genre="science"><title>Descent</title><author>Darwin</author><price>100.25</price></book>
    <book id="b4" year="1990" genre="fiction"><title>Omens &amp; signs</title><author>Pratchett</author><author>Gaiman</author></book>
    <map id="m1"><title>Wales</title></map>
  </shelf>
</library>
