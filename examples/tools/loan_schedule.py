"""Repayment schedules as Excel workbooks."""

from decimal import ROUND_HALF_UP, Decimal

from openpyxl import Workbook
from openpyxl.styles import Font

FILENAME = "loan-schedule.xlsx"


def loan_schedule(principal: float, annual_rate_percent: float, months: int = 12) -> dict[str, str]:
    """Work out the monthly payments of a fixed-rate loan, and save them as a workbook.

    Args:
        principal: The amount borrowed.
        annual_rate_percent: The nominal yearly rate, such as 6.5.
        months: The number of payments, from 1 to 600.

    Returns:
        The monthly payment, the total interest and the name of the .xlsx file.
    """
    if principal <= 0 or annual_rate_percent < 0 or not 1 <= months <= 600:
        raise ValueError("The principal must be above 0, the rate at least 0, and months from 1 to 600.")
    balance = _cents(Decimal(str(principal)))
    rate = Decimal(str(annual_rate_percent)) / 1200
    payment = _cents(balance * rate / (1 - (1 + rate) ** -months) if rate else balance / months)

    workbook = Workbook()
    sheet = workbook.worksheets[0]
    sheet.append(["Month", "Payment", "Interest", "Principal", "Balance"])
    total_interest = Decimal(0)
    for month in range(1, months + 1):
        interest = _cents(balance * rate)
        # The last payment takes up what rounding left over.
        repaid = balance if month == months else min(payment - interest, balance)
        balance -= repaid
        total_interest += interest
        sheet.append([month, repaid + interest, interest, repaid, balance])

    for cell in sheet[1]:
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.column_letter].width = 16
    for row in sheet.iter_rows(min_row=2, min_col=2):
        for cell in row:
            cell.number_format = "#,##0.00"
    sheet.freeze_panes = "A2"
    workbook.save(FILENAME)
    return {"monthly_payment": str(payment), "total_interest": str(total_interest), "file": FILENAME}


def _cents(amount: Decimal) -> Decimal:
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)
