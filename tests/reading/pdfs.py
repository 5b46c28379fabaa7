import io

from reportlab.pdfgen.canvas import Canvas


def printed(**options):
    canvas = Canvas(file := io.BytesIO(), **options)
    canvas.drawString(72, 700, "Grüße")
    canvas.save()
    return file.getvalue()
