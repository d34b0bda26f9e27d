"""Words that are no part of a term."""

FUNCTION_WORDS = """
a about above across after again against all almost along already also although always am among an and another any are
around as at be because been before being below best better between both but by can cannot could did do does doing done
down due during e.g each either else enough especially etc even ever every few for from further had has have having he
hence her here him his how however i i.e if in instead into is it its itself just last less like many may me might more
most much must my near need needed needs neither never no none nor not now of off often on once one only onto or other
others otherwise our out over own per quite rather same see several shall she should since so some still such than that
the their them then there therefore these they this those though three through thus to together too toward towards two
under until up upon us versus very via vs was we well were what when where whether which while who whose why will with
within without would yet you your
"""

# What abstracts, manuals and catalogues say whatever their subject.
FILLER_WORDS = """
able abstract additional allow allowing allows applied apply approach approaches article associated available calculate
called certain common compares compute computed computes consider consists construct contain contained containing
contains corresponding create created current currently default define defined defines demonstrate describe described
describes description designed determine developed different discuss easily easy efficient enable enables evaluate
example examples existing experimental find finding first following found full generate generated generates get give
given gives good implement implemented implementing implements important include included includes including inherits
install installs intended introduce known large let make makes making new note novel obtain obtained offers original
paper part particular perform please possible present presented presents previous propose proposed provide provided
provides providing recent related require required requires result resulting results return returned returns second
separate show shown shows similar simple specific specified specifies study supported supports take takes techniques
title underlying use used useful uses using various want way ways wide work works written
"""

AFFILIATIONS = """
copyright department dept foundation grant inc institute laboratory ltd national office proceedings professor report
research university
"""

# The commonest function words of German, Spanish, French, Italian, Dutch and Portuguese.
OTHER_LANGUAGES = """
al als au auch auf aus aux avec bei ce cette che com como con da dans das de dei del della dem den der des di die dos du
ein eine einem einen einer el em en es est esta este et für het il im ist la las le les los mit nach nicht não oder op
os ou par para pas por pour que qui se sich sind sont su sur um uma un una und une van von voor werden wird y zu zum zur
"""

STOPWORDS = frozenset((FUNCTION_WORDS + FILLER_WORDS + AFFILIATIONS + OTHER_LANGUAGES).split())
