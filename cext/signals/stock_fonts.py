"""The first word of each font family that comes with a system or with one of its language packs.

It errs on the side of too many: "Lucida" stands for Windows' Lucida Console, and so for Office's Lucida Bright too.
"""

_WINDOWS = """
    Arabic Arial Bahnschrift Batang Calibri Cambria Candara Cascadia Comic Consolas Constantia Corbel Courier DengXian
    Ebrima Franklin Gabriola Gadugi Georgia Gulim HELV HoloLens Impact Ink Javanese Leelawadee Levenim Lucida Malgun
    Marlett Meiryo Microsoft MingLiU Mongolian MS MV Myanmar Nirmala NSimSun Palatino PMingLiU Segoe SimHei SimSun Sitka
    Small Sylfaen Symbol Tahoma Times Trebuchet Verdana Vrinda Webdings Wingdings Yu
"""
_APPLE = """
    American Andale Apple Avenir Baskerville Chalkboard Charter Cochin Copperplate Didot Futura Geneva Gill Helvetica
    Hiragino Hoefler Menlo Monaco Optima Papyrus PingFang SF Zapfino
"""
_LINUX_AND_ANDROID = """
    Bitstream Cantarell DejaVu Droid FreeMono FreeSans FreeSerif Liberation Nimbus Noto OpenSymbol sans Ubuntu
"""

STOCK_FAMILIES = frozenset(f"{_WINDOWS} {_APPLE} {_LINUX_AND_ANDROID}".split())
